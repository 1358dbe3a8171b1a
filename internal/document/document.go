package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"
)

// maxTextBytes is how much text is kept of one document.
const maxTextBytes = 4 << 20

// Input is a page or a file as it arrived.
type Input struct {
	Content []byte
	// ContentType is what its sender called it, if anything.
	ContentType string
	// URL is where it came from, against which its links are resolved.
	URL *url.URL
}

// Document is the text of an Input: valid UTF-8, without control characters.
type Document struct {
	Title string
	// Byline and Published are as the page gives them, if it does.
	Byline, Published string
	// Text is the main text: Markdown for a web page, page by page for a PDF.
	Text string
	// Whole is Text with all that surrounds it, such as menus and comments.
	Whole string
	// Notes are sentences on what is missing or doubtful. They quote nothing
	// from the document.
	Notes []string
	// Barrier is set if the text is not the content but stands in its way.
	Barrier Barrier
	// MovesTo is set if the page only sends its reader on to another.
	MovesTo *url.URL
}

// UnsupportedError says that a kind of file is not turned into text.
type UnsupportedError struct {
	MediaType string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("a file of type %s cannot be read as text", e.MediaType)
}

// Reader reads documents. It is safe for concurrent use, and costs nothing
// until it is used.
type Reader struct {
	pdf *pdfEngine
	// pages bounds the memory of web pages that are being converted.
	pages chan struct{}
}

// NewReader returns a Reader that keeps its compiled PDF engine in a folder, or
// in memory if the folder is "".
func NewReader(cacheFolder string) *Reader {
	return &Reader{pdf: newPDFEngine(cacheFolder), pages: make(chan struct{}, 4)}
}

// Read returns the text of HTML, a PDF or any format that is text already. Any
// other gives an *UnsupportedError.
func (r *Reader) Read(ctx context.Context, input Input) (Document, error) {
	var doc Document
	var err error
	switch mediaType := input.MediaType(); {
	case len(input.Content) == 0:
		err = errors.New("it is empty")
	case mediaType == "application/pdf":
		doc, err = r.pdf.read(ctx, input.Content)
	case mediaType == "text/html", mediaType == "application/xhtml+xml":
		select {
		case r.pages <- struct{}{}:
			defer func() { <-r.pages }()
			doc, err = readHTML(ctx, input)
		case <-ctx.Done():
			err = ctx.Err()
		}
	case isText(mediaType):
		doc, err = readText(input)
	default:
		err = &UnsupportedError{MediaType: mediaType}
	}
	if err != nil {
		return Document{}, err
	}
	doc.tidy()
	return doc, nil
}

// MediaType says what the content is, such as "text/html". A file's signature
// counts for more than its label, which servers often get wrong.
func (in Input) MediaType() string {
	declared, _, _ := mime.ParseMediaType(in.ContentType)
	sniffed, _, _ := strings.Cut(http.DetectContentType(in.Content), ";")
	switch sniffed {
	case "application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp":
		return sniffed
	case "application/zip", "application/x-gzip":
		if isText(declared) {
			return sniffed
		}
	case "text/html":
		// A page that says why a file is not served often has the file's label.
		if !isText(declared) {
			return sniffed
		}
	case "text/plain", "text/xml":
		// Scripts and data come under many labels. A PDF may begin with other
		// bytes than its signature.
		if !isText(declared) && declared != "application/pdf" {
			return sniffed
		}
	}
	if declared == "" {
		return sniffed
	}
	return declared
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") ||
		strings.HasSuffix(mediaType, "+xml") || mediaType == "application/xml"
}

// readText reads a format that has no markup to remove. Without a declared
// charset or a byte-order mark it is UTF-8, as JSON always is.
func readText(input Input) (Document, error) {
	contentType := input.ContentType
	if _, parameters, _ := mime.ParseMediaType(contentType); parameters["charset"] == "" {
		contentType = "text/plain; charset=utf-8"
	}
	text, err := decode(input.Content, contentType)
	return Document{Text: text, Whole: text}, err
}

func decode(content []byte, contentType string) (string, error) {
	reader, err := charset.NewReader(bytes.NewReader(content), contentType)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	_, err = io.Copy(&text, reader)
	return strings.TrimPrefix(text.String(), "\ufeff"), err
}

func (d *Document) tidy() {
	d.Title, d.Byline, d.Published = oneLine(d.Title), oneLine(d.Byline), oneLine(d.Published)
	if len(d.Whole) > maxTextBytes {
		d.Notes = append(d.Notes, fmt.Sprintf("Only the first %d MB of the text were read.", maxTextBytes>>20))
	}
	d.Text, d.Whole = printable(Clip(d.Text, maxTextBytes)), printable(Clip(d.Whole, maxTextBytes))
	if lost := strings.Count(d.Text, "\ufffd"); lost > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("Characters that could not be decoded are shown as \ufffd (%d in all): the document declares no charset, or the wrong one.", lost))
	}
}

// Clip cuts text to at most a number of bytes, between characters.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

func oneLine(text string) string {
	return Clip(strings.Join(strings.Fields(printable(text)), " "), 300)
}

// printable gives text one kind of line end, and removes what could steer a
// terminal or be read by a model but not seen by a person.
func printable(text string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		switch {
		case r == '\r', r == '\f', r == '\v':
			return '\n'
		case r == '\n', r == '\t':
			return r
		case unicode.IsControl(r), r >= 0xE0000 && r <= 0xE007F, r >= 0x202A && r <= 0x202E, r >= 0x2066 && r <= 0x2069:
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n")), "\n")
}
