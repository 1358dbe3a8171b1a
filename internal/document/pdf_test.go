package document

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// makePDF writes a PDF with one line of text on each page. trailer adds entries
// to its trailer.
func makePDF(trailer string, pages ...string) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>", "<</Title(Orbits)>>"}
	var kids strings.Builder
	for _, text := range pages {
		stream := "BT /F 12 Tf 50 700 Td (" + text + ") Tj ET"
		objects = append(objects,
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(stream), stream),
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)+1))
		fmt.Fprintf(&kids, "%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), &kids)

	var file, index strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&index, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[2]d/Root 1 0 R/Info 4 0 R%[4]s>>\nstartxref\n%d\n%%%%EOF\n",
		&file, len(objects)+1, &index, trailer, file.Len())
}

// The cases share a reader, because compiling its engine takes seconds.
func TestPDF(t *testing.T) {
	cache := t.TempDir()
	reader := NewReader(cache)
	read := func(contentType, content string) (Document, error) {
		return reader.Read(t.Context(), Input{Content: []byte(content), ContentType: contentType})
	}

	t.Run("is read by page whatever its label", func(t *testing.T) {
		doc, err := read("application/octet-stream", makePDF("", `Caf\351 at 12`, "", "", "The end", ""))
		if err != nil {
			t.Fatal(err)
		}
		if doc.Title != "Orbits" || doc.Text != "## Page 1\n\nCafé at 12\n\n## Page 4\n\nThe end" ||
			!slices.Equal(doc.Notes, []string{"Pages without text, which may be scans or pictures: 2-3, 5."}) {
			t.Errorf("got %+v", doc)
		}
		if kept, _ := os.ReadDir(cache); len(kept) == 0 {
			t.Error("the compiled engine was not kept")
		}
	})
	t.Run("past the limit of pages says so", func(t *testing.T) {
		doc, err := read("application/pdf", makePDF("", slices.Repeat([]string{"x"}, maxPDFPages+2)...))
		if err != nil || !slices.Equal(doc.Notes, []string{"Only the first 1000 of its 1002 pages were read."}) {
			t.Errorf("got the notes %q and the error %v", doc.Notes, err)
		}
	})
	key := strings.Repeat("ab", 32)
	for want, content := range map[string]string{
		"probably a scan": makePDF("", "", ""),
		"damaged":         makePDF("", "x")[:40],
		"password":        makePDF("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+key+">/U<"+key+">>>", "x"),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := read("application/pdf", content)
			wantError(t, err, want)
		})
	}
}
