package document

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, contentType, content string) (Document, error) {
	t.Helper()
	page := &url.URL{Scheme: "https", Host: "site.test", Path: "/news/today"}
	return NewReader("").Read(t.Context(), Input{Content: []byte(content), ContentType: contentType, URL: page})
}

func mustRead(t *testing.T, contentType, content string) Document {
	t.Helper()
	doc, err := read(t, contentType, content)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func encode(t *testing.T, as encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := as.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	late := strings.Repeat("a,b\n", 500) + "Zoë,€5"
	for name, c := range map[string]struct{ contentType, content, want string }{
		"Shift_JIS in meta":       {"text/html", encode(t, japanese.ShiftJIS, `<meta charset="Shift_JIS"><p>名古屋の髙橋`), "名古屋の髙橋"},
		"Shift_JIS in header":     {"text/csv; charset=shift_jis", encode(t, japanese.ShiftJIS, "名前,住所"), "名前,住所"},
		"header over meta":        {"text/html; charset=utf-8", `<meta charset="iso-8859-1"><p>Zoë`, "Zoë"},
		"Latin-1 is 1252":         {"text/html; charset=ISO-8859-1", encode(t, charmap.Windows1252, "<p>Zoë €5"), "Zoë €5"},
		"UTF-16 page":             {"text/html", encode(t, utf16, "<p>Zoë"), "Zoë"},
		"UTF-16 download":         {"application/octet-stream", encode(t, utf16, "a\tb\r\nZoë\t1\r\n"), "a\tb\nZoë\t1"},
		"page with a mark":        {"text/html", "\ufeff<!doctype html><p>Zoë", "Zoë"},
		"JSON with a mark":        {"application/json", "\ufeff{\"a\": \"<b>é\"}", `{"a": "<b>é"}`},
		"first accent comes late": {"text/csv", late, late},
		"CSV labelled as Excel":   {"application/vnd.ms-excel", "a;b\r1;2\r", "a;b\n1;2"},
		"HTML shown as source":    {"text/plain", "<html><p>x</p>", "<html><p>x</p>"},
		"HTML with no label":      {"", "<html><p>x</p>", "x"},
		"HTML labelled as PDF":    {"application/pdf", "<html><p>x</p>", "x"},
		"hidden and control":      {"text/plain", "a\x1b[2Jb\x00c\U000E0041\u202ed", "a[2Jbcd"},
	} {
		t.Run(name, func(t *testing.T) {
			if doc := mustRead(t, c.contentType, c.content); doc.Text != c.want || len(doc.Notes) > 0 {
				t.Errorf("got %q with the notes %q, want %q", doc.Text, doc.Notes, c.want)
			}
		})
	}
}

func TestWhatIsLostIsNamed(t *testing.T) {
	doc := mustRead(t, "text/csv", encode(t, charmap.Windows1252, "Zoë,1"))
	if doc.Text != "Zo\ufffd,1" || len(doc.Notes) != 1 || !strings.Contains(doc.Notes[0], "declares no charset") {
		t.Errorf("got %+v", doc)
	}
	doc = mustRead(t, "text/plain", "a"+strings.Repeat("é", maxTextBytes/2))
	if len(doc.Text) != maxTextBytes-1 || len(doc.Notes) != 1 || !strings.Contains(doc.Notes[0], "first 4 MB") {
		t.Errorf("got %d bytes with the notes %q", len(doc.Text), doc.Notes)
	}
}

func TestOtherFilesAreRefusedByType(t *testing.T) {
	for _, c := range []struct{ contentType, content, want string }{
		{"video/mp4", "\x00\x00\x01\x02", "video/mp4"},
		{"text/plain", "PK\x03\x04\x00", "application/zip"},
		{"", "\x00\x01\x02", "application/octet-stream"},
	} {
		_, err := read(t, c.contentType, c.content)
		if refusal, ok := errors.AsType[*UnsupportedError](err); !ok || refusal.MediaType != c.want {
			t.Errorf("got %v, want a refusal of %s", err, c.want)
		}
	}
	_, err := read(t, "text/html", "")
	wantError(t, err, "empty")
}
