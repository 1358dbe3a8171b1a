package workspace

import (
	"fmt"
	"strings"
)

// nearest shows the lines that a failed edit most probably meant: those around
// the line that is most like the longest line of old.
func (d document) nearest(old string) string {
	const context, maxShown, maxWidth = 2, 40, 300
	oldLines := strings.Split(strings.TrimRight(old, "\r\n"), "\n")
	anchor := 0
	for i, line := range oldLines {
		if len(strings.TrimSpace(line)) > len(strings.TrimSpace(oldLines[anchor])) {
			anchor = i
		}
	}
	wanted := newLikeness(strings.TrimSpace(oldLines[anchor]))
	lines := d.lines()
	best, bestScore := 0, 0.0
	for i, line := range lines {
		if score := wanted.score(strings.TrimSpace(line)); score > bestScore {
			best, bestScore = i, score
		}
	}
	if bestScore < 0.3 {
		return "No line is much like it. Read the file again"
	}
	var text strings.Builder
	text.WriteString("The nearest lines are:")
	first := max(best-min(anchor, maxShown/2)-context, 0)
	end := min(best-anchor+len(oldLines)+context, first+maxShown, len(lines))
	for i := first; i < end; i++ {
		fmt.Fprintf(&text, "\n%d\t%s", i+1, clip([]byte(strings.TrimSuffix(lines[i], "\r")), maxWidth))
	}
	return text.String()
}

// likeness compares lines with one line by the pairs of bytes that they share.
type likeness struct {
	pairs  []bool
	length int
}

func newLikeness(line string) likeness {
	l := likeness{pairs: make([]bool, 1<<16), length: len(line)}
	for i := 1; i < len(line); i++ {
		l.pairs[pairAt(line, i)] = true
	}
	return l
}

func pairAt(line string, i int) int { return int(line[i-1])<<8 | int(line[i]) }

// score lies between 0 and 1.
func (l likeness) score(line string) float64 {
	shared := 0
	for i := 1; i < len(line); i++ {
		if l.pairs[pairAt(line, i)] {
			shared++
		}
	}
	return 2 * float64(min(shared, l.length)) / float64(len(line)+l.length+1)
}
