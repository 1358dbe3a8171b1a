package screen

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"halley/internal/event"
	"halley/internal/task"
)

const frameInterval = 100 * time.Millisecond

// Progress shows a task as it runs: on a terminal as a block that is redrawn
// below the lines that stay, and otherwise as plain lines.
type Progress struct {
	out Output

	mu      sync.Mutex
	board   board
	noticed map[string]bool
	// since is when the block was opened, and zero while it is closed.
	since time.Time
	drawn []string
	// changed says that the plan or a subagent has moved since the last recap.
	changed bool
}

// NewProgress returns a Progress that writes to out.
func NewProgress(out Output) *Progress {
	return &Progress{out: out, noticed: map[string]bool{}}
}

// Replay takes in an event of the past, and shows nothing.
func (p *Progress) Replay(agent string, body event.Body) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.board.apply(agent, body)
}

// Event shows an event.
func (p *Progress) Event(agent string, body event.Body) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch body := body.(type) {
	case event.Notice:
		if !p.noticed[body.Text] {
			p.noticed[body.Text] = true
			p.print([]note{{text: "Note: " + Clean(body.Text), tone: Warning}})
		}
	case event.PlanUpdated, event.AgentStarted, event.AgentFinished:
		p.changed = true
	case event.TaskEnded:
		p.recap()
	}
	p.print(p.board.apply(agent, body))
}

// Live shows transient output.
func (p *Progress) Live(live task.Live) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(p.board.applyLive(live))
}

// Noticed reports whether that text was shown as a notice.
func (p *Progress) Noticed(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.noticed[text]
}

// Open keeps the block on a terminal until the returned function is called.
// Nothing else may write to the terminal in between.
func (p *Progress) Open() (closeBlock func()) {
	if !p.out.Terminal() {
		return func() {}
	}
	p.mu.Lock()
	p.since = time.Now()
	p.mu.Unlock()
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(frameInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.mu.Lock()
				p.draw(nil)
				p.mu.Unlock()
			case <-stop:
				return
			}
		}
	})
	return func() {
		close(stop)
		drawing.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.since = time.Time{}
		p.draw(nil)
	}
}

// recap leaves the plan and the subagents on the screen when a turn ends.
func (p *Progress) recap() {
	if !p.out.Terminal() || !p.changed {
		return
	}
	p.changed = false
	columns, _ := p.out.Size()
	lines := []string{""}
	for _, row := range slices.Concat(planRows(p.out, p.board.plan), p.board.subagentRows(p.out, " ")) {
		lines = append(lines, Fit(row.text, columns-1))
	}
	p.draw(lines)
}

func (p *Progress) print(notes []note) {
	var lines []string
	for _, note := range notes {
		switch {
		case note.in == liveView && p.out.Terminal():
			columns, _ := p.out.Size()
			lines = append(lines, p.out.Paint(note.tone, Fit(note.text, columns-1)))
		case note.in == bothViews, note.in == plainView && !p.out.Terminal():
			lines = append(lines, p.out.Paint(note.tone, note.text))
		}
	}
	if !p.out.Terminal() {
		p.out.Lines(lines)
	} else if len(lines) > 0 {
		p.draw(lines)
	}
}

// draw writes lines that stay, then the block, in one write.
//
// The cursor rests on an empty line above the block. Erasing from there down
// needs no count of rows, so it stays right when a resized window wraps the
// block anew, and when the user types.
func (p *Progress) draw(staying []string) {
	var block []string
	if !p.since.IsZero() {
		columns, rows := p.out.Size()
		// A line that fills the last column wraps on some terminals.
		block = p.board.block(p.out, columns-1, rows-1, time.Since(p.since))
	}
	if len(staying) == 0 && slices.Equal(block, p.drawn) {
		return
	}
	var frame strings.Builder
	// Erasing below the top left corner would, in some terminals, push the whole
	// screen into the scrollback, so the first line is erased on its own.
	frame.WriteString("\r" + ansi.EraseLineRight)
	if len(p.drawn) > 0 {
		frame.WriteString(ansi.CursorDown(1) + ansi.EraseScreenBelow + ansi.CursorUp(1))
	}
	for _, line := range staying {
		frame.WriteString(line + "\n")
	}
	if len(block) > 0 {
		frame.WriteString("\n" + strings.Join(block, "\n") + "\r" + ansi.CursorUp(len(block)))
	}
	p.drawn = block
	_, _ = io.WriteString(p.out, frame.String()) // Progress that cannot be shown must not stop the task.
}
