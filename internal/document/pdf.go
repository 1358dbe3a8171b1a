package document

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
)

const maxPDFPages = 1000

func readPDF(ctx context.Context, engine pdfium.Pdfium, content []byte) (Document, error) {
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &content})
	if errors.Is(err, pdfiumerrors.ErrPassword) || errors.Is(err, pdfiumerrors.ErrSecurity) {
		return Document{}, errors.New("the PDF is locked with a password")
	} else if err != nil {
		return Document{}, errors.New("the PDF is damaged or incomplete")
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil || count.PageCount == 0 {
		return Document{}, errors.New("the PDF is damaged or has no pages")
	}
	var doc Document
	if title, err := engine.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: opened.Document, Tag: "Title"}); err == nil {
		doc.Title = title.Value
	}

	// PDFium marks a hyphen at which a word was broken across lines.
	unbreak := strings.NewReplacer("\x02", "", "\ufffe", "")
	var text strings.Builder
	var blank, damaged []int
	read := 0
	for ; read < min(count.PageCount, maxPDFPages) && text.Len() < maxTextBytes; read++ {
		page, err := engine.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: read}}})
		if ctx.Err() != nil {
			break
		}
		switch {
		case err != nil:
			damaged = append(damaged, read+1)
		case strings.TrimSpace(page.Text) == "":
			blank = append(blank, read+1)
		default:
			fmt.Fprintf(&text, "## Page %d\n\n%s\n\n", read+1, strings.TrimSpace(unbreak.Replace(page.Text)))
		}
	}

	switch {
	case text.Len() == 0 && len(damaged) > 0:
		return Document{}, errors.New("the PDF is damaged: none of its text could be read")
	case text.Len() == 0:
		return Document{}, errors.New("the PDF has no text, so it is probably a scan, which needs OCR")
	case read < count.PageCount:
		doc.Notes = append(doc.Notes, fmt.Sprintf("Only the first %d of its %d pages were read.", read, count.PageCount))
	}
	if len(blank) > 0 {
		doc.Notes = append(doc.Notes, "Pages without text, which may be scans or pictures: "+listPages(blank)+".")
	}
	if len(damaged) > 0 {
		doc.Notes = append(doc.Notes, "Pages that are damaged and could not be read: "+listPages(damaged)+".")
	}
	doc.Text, doc.Whole = text.String(), text.String()
	return doc, nil
}

// listPages writes ascending numbers as "2, 5-7".
func listPages(pages []int) string {
	var runs []string
	for len(pages) > 0 {
		length := 1
		for length < len(pages) && pages[length] == pages[0]+length {
			length++
		}
		run := strconv.Itoa(pages[0])
		if length > 1 {
			run += "-" + strconv.Itoa(pages[length-1])
		}
		runs, pages = append(runs, run), pages[length:]
	}
	return strings.Join(runs, ", ")
}
