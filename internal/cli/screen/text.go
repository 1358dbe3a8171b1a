package screen

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Clean returns text that a terminal shows and does not obey. It keeps line
// feeds and tabs. Colour codes go whole, since programs print so many; of any
// other sequence only the control character goes, so that it can hide nothing.
func Clean(text string) string {
	var clean strings.Builder
	clean.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case strings.HasPrefix(text, "\x1b["):
			size = csiLength(text)
		case strings.HasPrefix(text, "\r\n"):
		case r == '\r', r == '\u2028', r == '\u2029':
			clean.WriteByte('\n')
		case !obeyed(r):
			clean.WriteRune(r)
		}
		text = text[size:]
	}
	return clean.String()
}

// csiLength is the length of the control sequence that text begins with.
func csiLength(text string) int {
	rest := strings.TrimLeft(text[2:], "0123456789;:?")
	if rest != "" && rest[0] >= '@' && rest[0] <= '~' {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// obeyed reports whether a terminal may act on r: move the cursor, begin a
// sequence or reorder the text that follows.
func obeyed(r rune) bool {
	if r == '\n' || r == '\t' {
		return false
	}
	return unicode.IsControl(r) || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// Line returns text cleaned and on one line.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Exact spells out every character that would not be seen, for content that the
// user is asked to approve.
func Exact(text string) string {
	var exact strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&exact, `\x%02x`, text[0])
		case r == '\n' || r == '\t' || unicode.IsGraphic(r):
			exact.WriteRune(r)
		default:
			exact.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		text = text[size:]
	}
	return exact.String()
}

// Name returns a file's name on one line, with its spaces as they are.
func Name(name string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Exact(name))
}

// JSON escapes the control characters that JSON lets stand in a string. The
// value stays the same.
func JSON(encoded []byte) []byte {
	safe := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if obeyed(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

// Fit cuts a clean line to at most that many columns.
func Fit(line string, columns int) string { return ansi.Truncate(line, max(columns, 1), "…") }

// Minute shows a time in a list, in the user's zone.
func Minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Moment shows a time that something waits for.
func Moment(t time.Time) string { return t.Local().Format("Mon 2006-01-02 15:04:05 MST") }

// Count puts a number before a noun with a regular plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Dollars shows an amount in cents, or finer where cents would hide it.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", max(usd, 0.0001))
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Spending shows cost against budget.
func Spending(costUSD, budgetUSD float64, estimated bool) string {
	text := Dollars(costUSD) + " of " + Dollars(budgetUSD)
	if estimated {
		text += " (estimated)"
	}
	return text
}

// Columns lines up rows of clean cells, two spaces apart.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}
