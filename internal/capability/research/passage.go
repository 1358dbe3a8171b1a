package research

import (
	"cmp"
	"slices"
	"strings"

	"halley/internal/document"
)

const (
	// extractBytes is how much text answers an extract.
	extractBytes = 6000
	passageBytes = 800
	// maxContextBytes is the longest heading that is repeated above a passage.
	maxContextBytes = 400
)

// passage is a stretch of a text, with what is needed to read it alone.
type passage struct {
	text string
	// heading is that of its section, and columns the first row of the table
	// that it begins in.
	heading, columns string
}

// bestPassages returns the passages that match a query best, in the text's
// order, with how many they are and how many match at all.
func bestPassages(text, query string) (best string, shown, matching int) {
	passages := split(text)
	texts := make([]string, len(passages))
	for i, p := range passages {
		texts[i] = p.heading + "\n" + p.text
	}
	scores := score(texts, query)
	var chosen []int
	for i := range passages {
		if scores[i] > 0 {
			chosen = append(chosen, i)
		}
	}
	matching = len(chosen)
	slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	for room := extractBytes; shown < matching; shown++ {
		if room -= len(texts[chosen[shown]]) + len(passages[chosen[shown]].columns); room < 0 {
			break
		}
	}
	chosen = chosen[:shown]
	slices.Sort(chosen)

	var out strings.Builder
	for n, i := range chosen {
		if n == 0 || chosen[n-1] != i-1 {
			if n > 0 {
				out.WriteString("\n\n[…]\n\n")
			}
			out.WriteString(passages[i].heading + passages[i].columns)
		}
		out.WriteString(passages[i].text)
	}
	return strings.TrimSpace(out.String()), shown, matching
}

// split cuts a text at its headings, and else between lines. Joined together,
// the passages are the text again.
func split(text string) []passage {
	var passages []passage
	var heading, columns string
	var current passage
	start, end := 0, 0
	flush := func() {
		if end > start {
			current.text = text[start:end]
			passages = append(passages, current)
		}
		start, current = end, passage{heading: heading, columns: columns}
	}
	inCode, delimited := false, isDelimited(text)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "```") {
			inCode = !inCode
		}
		isRow := delimited || strings.HasPrefix(line, "|")
		if !isRow {
			columns = ""
		}
		if !inCode && isHeading(line) {
			heading = ""
			flush()
			heading = asContext(line)
		}
		for rest := line; rest != ""; {
			piece := firstPiece(rest)
			if end-start+len(piece) > passageBytes && end-start > passageBytes/4 {
				flush()
			}
			end, rest = end+len(piece), rest[len(piece):]
		}
		if isRow && columns == "" {
			columns = asContext(line)
		}
	}
	flush()
	return passages
}

func isHeading(line string) bool {
	return strings.HasPrefix(line, "#") && strings.HasPrefix(strings.TrimLeft(line, "#"), " ")
}

func asContext(line string) string {
	return document.Clip(strings.TrimSpace(line), maxContextBytes) + "\n"
}

// isDelimited reports text such as CSV, whose first lines have equally many
// separators.
func isDelimited(text string) bool {
	lines := strings.SplitN(text, "\n", 4)
	return len(lines) == 4 && slices.ContainsFunc([]string{",", ";", "\t"}, func(separator string) bool {
		count := strings.Count(lines[0], separator)
		return count > 0 && strings.Count(lines[1], separator) >= count && strings.Count(lines[2], separator) >= count
	})
}

// firstPiece returns a line, or as much of a long one as makes a passage.
func firstPiece(line string) string {
	piece := document.Clip(line, passageBytes)
	if len(piece) == len(line) {
		return line
	}
	for _, boundary := range []string{". ", "。", "},", " ", ","} {
		if at := strings.LastIndex(piece, boundary); at > passageBytes/2 {
			return piece[:at+len(boundary)]
		}
	}
	return piece
}
