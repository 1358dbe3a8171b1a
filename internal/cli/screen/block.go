package screen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"halley/internal/event"
)

const (
	spinnerFrames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
	outputRows    = 3
)

// rank says which rows of the block go first when the window is short.
type rank int

const (
	rankPast rank = iota
	rankOutput
	rankFuture
	rankPresent
)

type row struct {
	text string
	rank rank
}

// block draws the board in at most that many columns and rows. Its last line,
// with the cost, is always there.
func (b *board) block(out Output, columns, rows int, elapsed time.Duration) []string {
	frames := []rune(spinnerFrames)
	spinner := out.Paint(Accent, string(frames[int(elapsed/frameInterval)%len(frames)]))
	body := slices.Concat(planRows(out, b.plan), b.subagentRows(out, spinner), b.callRows(out, spinner), b.draftRows(out, columns))
	lines := append(shorten(out, body, rows-1), b.statusLine(out, spinner, elapsed))
	for i, line := range lines {
		lines[i] = Fit(line, columns)
	}
	return lines
}

// shorten drops the rows that matter least, and says how many went.
func shorten(out Output, rows []row, room int) []string {
	if room <= 0 {
		return nil
	}
	excess := len(rows) - room
	counted := excess > 0 && room > 1
	if counted {
		excess++
	}
	dropped := make([]bool, len(rows))
	for left, rank := excess, rankPast; left > 0; rank++ {
		for n := range rows {
			// What is past goes from the top, and the rest from the bottom.
			i := len(rows) - 1 - n
			if rank <= rankOutput {
				i = n
			}
			if left > 0 && rows[i].rank == rank {
				dropped[i] = true
				left--
			}
		}
	}
	var lines []string
	for i, row := range rows {
		if !dropped[i] {
			lines = append(lines, row.text)
		}
	}
	if counted {
		lines = append(lines, out.Paint(Faint, fmt.Sprintf("… %d more lines", excess)))
	}
	return lines
}

func planRows(out Output, plan []event.PlanItem) []row {
	rows := make([]row, len(plan))
	for i, item := range plan {
		text := Line(item.Text)
		switch item.Status {
		case event.ItemDone:
			rows[i] = row{out.Paint(Good, "✓ ") + text, rankPast}
		case event.ItemDropped:
			rows[i] = row{out.Paint(Faint, "– "+text+" (dropped)"), rankPast}
		case event.ItemActive:
			rows[i] = row{out.Paint(Accent, "▸ ") + out.Paint(Strong, text), rankPresent}
		default:
			rows[i] = row{"○ " + text, rankFuture}
		}
	}
	return rows
}

func (b *board) subagentRows(out Output, spinner string) []row {
	cells := make([][]string, len(b.subagents))
	for i, agent := range b.subagents {
		mark, state := statusMark(out, agent.status), Line(string(agent.status))
		if agent.status == event.Running {
			mark, state = spinner, b.activity(agent)
		}
		cells[i] = []string{mark + " " + Line(agent.id), state, Dollars(agent.costUSD), agent.model, out.Paint(Faint, agent.brief)}
	}
	rows := make([]row, len(cells))
	for i, line := range Columns(cells) {
		rows[i] = row{line, rankPast}
		if b.subagents[i].status == event.Running {
			rows[i].rank = rankPresent
		}
	}
	return rows
}

func statusMark(out Output, status event.Status) string {
	switch status {
	case event.Done:
		return out.Paint(Good, "✓")
	case event.Failed, event.Cancelled:
		return out.Paint(Bad, "✗")
	}
	return out.Paint(Warning, "!")
}

// activity is one word for what a running agent does.
func (b *board) activity(agent *agent) string {
	switch agent.writing {
	case "text":
		return "writing"
	case "reasoning":
		return "thinking"
	}
	own := slices.DeleteFunc(slices.Clone(b.calls), func(c *call) bool { return b.agent(c.agent) != agent })
	if len(own) > 0 && !slices.ContainsFunc(own, func(c *call) bool { return !c.waiting }) {
		return "waiting"
	}
	return "working"
}

func (b *board) callRows(out Output, spinner string) []row {
	var rows []row
	for _, call := range b.calls {
		mark, rank := spinner, rankPresent
		if call.waiting {
			mark = "…"
		}
		if call.agent != event.Main {
			rank = rankFuture
		}
		rows = append(rows, row{mark + " " + label(call.agent) + out.Paint(Strong, call.tool) + " " + call.subject, rank})
		for _, line := range lastLines(call.output, outputRows) {
			rows = append(rows, row{out.Paint(Faint, "  │ "+line), rankOutput})
		}
	}
	return rows
}

// draftRows shows the end of the reply that the orchestrator is writing.
func (b *board) draftRows(out Output, columns int) []row {
	var rows []row
	for _, line := range lastLines(ansi.Wrap(Clean(b.main.draft), max(columns-2, 1), ""), outputRows) {
		rows = append(rows, row{out.Paint(Faint, "  "+line), rankOutput})
	}
	return rows
}

func (b *board) statusLine(out Output, spinner string, elapsed time.Duration) string {
	details := []string{b.activity(&b.main), elapsed.Truncate(time.Second).String(), b.main.model, "Ctrl-C pauses"}
	if !b.parkedUntil.IsZero() {
		details[0], details[3] = "waiting until "+Moment(b.parkedUntil), "Ctrl-C leaves it waiting"
	}
	details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" })
	return spinner + " " + Spending(b.costUSD, b.budgetUSD, b.estimated) + out.Paint(Faint, " · "+strings.Join(details, " · "))
}
