package screen

import (
	"fmt"
	"io"
	"os"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"
)

// Output is somewhere to write, and what it can show.
type Output struct {
	io.Writer
	// Size is nil unless the writer is a terminal that can be drawn on.
	Size func() (columns, rows int)
	// Colour allows colours and text attributes.
	Colour bool
}

// NewOutput finds out what file can show. It honours NO_COLOR and TERM=dumb.
func NewOutput(file *os.File, getenv func(string) string) Output {
	descriptor := int(file.Fd())
	if !term.IsTerminal(descriptor) || getenv("TERM") == "dumb" {
		return Output{Writer: file}
	}
	lipgloss.EnableLegacyWindowsANSI(file)
	size := func() (int, int) {
		columns, rows, err := term.GetSize(descriptor)
		if err != nil || columns <= 0 || rows <= 0 {
			return 80, 24
		}
		return columns, rows
	}
	return Output{Writer: file, Size: size, Colour: getenv("NO_COLOR") == ""}
}

// Terminal reports whether the output can be drawn on.
func (o Output) Terminal() bool { return o.Size != nil }

// Say writes one cleaned message and ends the line.
func (o Output) Say(format string, args ...any) {
	fmt.Fprintln(o, Clean(fmt.Sprintf(format, args...)))
}

// Lines writes lines that are clean already.
func (o Output) Lines(lines []string) {
	for _, line := range lines {
		fmt.Fprintln(o, line)
	}
}

// Table writes rows of clean cells under a first row of headings, cut to the
// width of a terminal.
func (o Output) Table(rows [][]string) {
	lines := Columns(rows)
	if o.Terminal() {
		columns, _ := o.Size()
		for i, line := range lines {
			lines[i] = Fit(line, columns-1)
		}
	}
	lines[0] = o.Paint(Faint, lines[0])
	o.Lines(lines)
}

// Tone is a way to set text apart. It ends only its own attribute, so tones
// nest, and uses the terminal's own palette, which suits its background.
type Tone struct{ on, off string }

// The tones.
var (
	Plain     = Tone{}
	Strong    = Tone{"\x1b[1m", "\x1b[22m"}
	Faint     = Tone{"\x1b[2m", "\x1b[22m"}
	Good      = Tone{"\x1b[32m", "\x1b[39m"}
	Bad       = Tone{"\x1b[31m", "\x1b[39m"}
	Warning   = Tone{"\x1b[33m", "\x1b[39m"}
	Accent    = Tone{"\x1b[36m", "\x1b[39m"}
	italic    = Tone{"\x1b[3m", "\x1b[23m"}
	underline = Tone{"\x1b[4m", "\x1b[24m"}
	struck    = Tone{"\x1b[9m", "\x1b[29m"}
)

// Paint gives clean text a tone, if the output has colour.
func (o Output) Paint(tone Tone, text string) string {
	if !o.Colour || text == "" {
		return text
	}
	return tone.on + text + tone.off
}
