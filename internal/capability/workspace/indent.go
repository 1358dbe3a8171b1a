package workspace

import (
	"maps"
	"slices"
	"strings"
)

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// reindent changes the indentation of text as the file's lines differ from the old ones.
func reindent(text string, oldLines, fileLines []string) string {
	actual := map[string]string{}
	for i, line := range slices.Backward(oldLines) {
		if strings.TrimSpace(line) != "" {
			actual[indentation(line)] = indentation(fileLines[i])
		}
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if given := indentation(line); given != line {
			lines[i] = fitIndentation(given, actual) + line[len(given):]
		}
	}
	return strings.Join(lines, "\n")
}

// fitIndentation goes by the nearest depth that is known, and turns the
// difference into tabs if the file has tabs where the edit has spaces.
func fitIndentation(given string, actual map[string]string) string {
	if known, found := actual[given]; found {
		return known
	}
	depths := slices.SortedFunc(maps.Keys(actual), func(a, b string) int { return len(a) - len(b) })
	base := depths[0]
	for _, depth := range depths {
		if len(depth) < len(given) {
			base = depth
		}
	}
	unit, step := given[:min(len(given), 1)], 1
	if deepest := depths[len(depths)-1]; strings.HasPrefix(actual[deepest], "\t") && !strings.HasPrefix(given, "\t") {
		unit, step = "\t", 4
		if tabs := len(actual[deepest]) - len(actual[depths[0]]); tabs > 0 {
			step = max((len(deepest)-len(depths[0]))/tabs, 1)
		} else if deepest != "" && len(deepest)%len(actual[deepest]) == 0 {
			step = len(deepest) / len(actual[deepest])
		}
	}
	more := (len(given) - len(base)) / step
	if more < 0 {
		return actual[base][:max(len(actual[base])+more, 0)]
	}
	return actual[base] + strings.Repeat(unit, more)
}
