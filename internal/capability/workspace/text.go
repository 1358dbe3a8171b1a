package workspace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxResult keeps a result under the size at which the runtime would cut it.
const maxResult = 28_000

// footerBytes is the most that the notes below a page of a file take.
const footerBytes = 250

var terminalCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`) })

// printable makes any bytes valid UTF-8 that cannot drive a terminal.
func printable(raw []byte) string {
	if bytes.IndexByte(raw, 0x1b) >= 0 {
		raw = terminalCodes().ReplaceAll(raw, nil)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return '?'
		}
		return r
	}, string(bytes.ToValidUTF8(raw, []byte("\uFFFD"))))
}

// clip cuts a line to a size in bytes, and says so.
func clip(line []byte, size int) string {
	if len(line) <= size {
		return printable(line)
	}
	return printable(line[:size]) + " [line cut]"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

const (
	// maxLine is how much of one line is looked at.
	maxLine   = 1 << 20
	sniffSize = 8 << 10
)

var errBinary = errors.New("not a text file")

// lineReader reads the lines of a file of any size in bounded memory.
type lineReader struct {
	from *bufio.Reader
	end  byte
	line []byte
	// overlong is set once a line has been cut to maxLine.
	overlong bool
}

func newLineReader(file io.Reader) (*lineReader, error) {
	from := bufio.NewReaderSize(transform.NewReader(file, textunicode.BOMOverride(transform.Nop)), sniffSize)
	head, err := from.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF-")) {
		return nil, errBinary
	}
	ending := lineEnding(head)
	return &lineReader{from: from, end: ending[len(ending)-1]}, nil
}

// next returns a line without its ending, valid until the next call, or io.EOF.
func (r *lineReader) next() ([]byte, error) {
	r.line = r.line[:0]
	for {
		part, err := r.from.ReadSlice(r.end)
		room := maxLine - len(r.line)
		r.overlong = r.overlong || len(part) > room
		r.line = append(r.line, part[:min(len(part), room)]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil, errors.Is(err, io.EOF) && len(r.line) > 0:
			return bytes.TrimRight(r.line, "\r\n"), nil
		default:
			return nil, err
		}
	}
}

// lineEnding returns the one that most lines of a text have.
func lineEnding(text []byte) string {
	feeds := bytes.Count(text, []byte("\n"))
	switch {
	case feeds == 0 && bytes.IndexByte(text, '\r') >= 0:
		return "\r"
	case 2*bytes.Count(text, []byte("\r\n")) > feeds:
		return "\r\n"
	}
	return "\n"
}
