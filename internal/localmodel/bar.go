package localmodel

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	barWidth = 20
	// A file under leastForBar arrives before a bar could be read.
	leastForBar = 1 << 20
)

// bar shows a download's progress: one line that is redrawn on a terminal, and
// a line for each tenth anywhere else.
type bar struct {
	out      io.Writer
	name     string
	total    int64
	terminal bool
	// step is the last one that was shown, or -1.
	step int64
}

func newBar(out io.Writer, name string, total int64) *bar {
	file, ok := out.(interface{ Fd() uintptr })
	return &bar{out: out, name: name, total: total, terminal: ok && term.IsTerminal(int(file.Fd())), step: -1}
}

func (b *bar) show(done int64) {
	steps, format := int64(10), "%s\n"
	if b.terminal {
		steps, format = 100, "\r%s"
	}
	step := done * steps / b.total
	if step == b.step || b.total < leastForBar {
		return
	}
	b.step = step
	filled := strings.Repeat("#", int(done*barWidth/b.total))
	fmt.Fprintf(b.out, format, fmt.Sprintf("  [%-*s] %3d%% of %s  %s", barWidth, filled, done*100/b.total, bytesText(b.total), b.name))
}

func (b *bar) end() {
	if b.terminal && b.step >= 0 {
		fmt.Fprintln(b.out)
	}
}

func bytesText(size int64) string { return humanize.Bytes(uint64(size)) }
