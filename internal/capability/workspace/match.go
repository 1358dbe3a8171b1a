package workspace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// document is a file's text, in which an edit looks for its place.
type document struct {
	text string
	// ending is what most of its lines end with.
	ending string
}

// splice puts text in place of the bytes from start to end.
type splice struct {
	start, end int
	// text is made only when it is needed, since there may be a great many matches.
	text func() string
}

func newDocument(text string) document { return document{text, lineEnding([]byte(text))} }

// terminator is the byte that all lines end with, also where endings are mixed.
func (d document) terminator() string { return d.ending[len(d.ending)-1:] }

func (d document) lines() []string { return strings.Split(d.text, d.terminator()) }

func (d document) withEndings(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", d.ending)
}

// find tries ever looser matches, and says which kind it found. Matches may overlap.
func (d document) find(old, replacement string) (found []splice, how string) {
	if old == "" {
		return nil, ""
	}
	// Models are shown line feeds, whatever the file has.
	if d.ending != "\n" {
		if found = d.findExact(d.withEndings(old), d.withEndings(replacement)); found != nil {
			return found, ""
		}
	}
	if found = d.findExact(old, replacement); found != nil {
		return found, ""
	}
	if found = d.findLines(old, replacement, trimEnd); found != nil {
		return found, ", where spaces at the ends of lines differed from `old`"
	}
	return d.findLines(old, replacement, strings.TrimSpace), ", where the indentation differed from `old`. `new` was indented to fit"
}

func trimEnd(line string) string { return strings.TrimRight(line, " \t\r") }

func (d document) findExact(old, replacement string) (found []splice) {
	text := func() string { return replacement }
	for _, start := range occurrences(d.text, old, 0) {
		found = append(found, splice{start, start + len(old), text})
	}
	return found
}

// occurrences returns where part begins in text. Neighbours may share that many
// bytes. A lone one that overlaps itself further is given twice, since it does
// not name one place.
func occurrences(text, part string, shared int) (starts []int) {
	for from := 0; ; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		starts = append(starts, from+i)
		from += i + len(part) - shared
	}
	if len(starts) == 1 {
		if i := strings.Index(text[starts[0]+1:], part); i >= 0 {
			starts = append(starts, starts[0]+1+i)
		}
	}
	return starts
}

// findLines matches whole lines, as trim leaves them.
func (d document) findLines(old, replacement string, trim func(string) string) (found []splice) {
	old, replacement = strings.ReplaceAll(old, "\r\n", "\n"), strings.ReplaceAll(replacement, "\r\n", "\n")
	if strings.TrimSpace(old) == "" {
		return nil
	}
	old, takesEnding := strings.CutSuffix(old, "\n")
	oldLines, lines := strings.Split(old, "\n"), d.lines()
	pattern, _ := joinTrimmed(oldLines, trim)
	trimmed, trimmedStarts := joinTrimmed(lines, trim)
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line) + 1
	}
	for _, at := range occurrences(trimmed, pattern, 1) {
		first, _ := slices.BinarySearch(trimmedStarts, at)
		last := first + len(oldLines) - 1
		end, text := starts[last]+len(strings.TrimSuffix(lines[last], "\r")), replacement
		if kept, cut := strings.CutSuffix(text, "\n"); takesEnding && cut {
			text = kept
		} else if takesEnding {
			end = min(starts[last+1], len(d.text))
		}
		found = append(found, splice{starts[first], end, func() string {
			return d.withEndings(reindent(text, oldLines, lines[first:last+1]))
		}})
	}
	return found
}

// joinTrimmed puts a line feed before and after each line, and returns where the
// one before each is.
func joinTrimmed(lines []string, trim func(string) string) (string, []int) {
	var joined strings.Builder
	starts := make([]int, len(lines))
	for i, line := range lines {
		starts[i] = joined.Len()
		joined.WriteString("\n" + trim(line))
	}
	return joined.String() + "\n", starts
}

// apply leaves every byte outside the splices as it is.
func (d document) apply(splices []splice) (string, error) {
	var text strings.Builder
	done := 0
	for _, s := range splices {
		if s.start < done {
			continue
		}
		text.WriteString(d.text[done:s.start])
		text.WriteString(s.text())
		if done = s.end; text.Len() > 2*maxEditable {
			return "", fmt.Errorf("the file would grow past %d MB, and nothing was changed", 2*maxEditable>>20)
		}
	}
	return text.String() + d.text[done:], nil
}

// linesOf names the first few lines on which splices begin.
func (d document) linesOf(splices []splice) string {
	const named = 10
	var numbers []string
	for _, s := range splices[:min(len(splices), named)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(d.text[:s.start], d.terminator())))
	}
	if numbers = slices.Compact(numbers); len(numbers) == 1 && len(splices) <= named {
		return "line " + numbers[0]
	}
	if len(splices) > named {
		return fmt.Sprintf("lines %s and %d more places", strings.Join(numbers, ", "), len(splices)-named)
	}
	return "lines " + strings.Join(numbers, ", ")
}
