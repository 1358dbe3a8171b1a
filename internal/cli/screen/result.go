package screen

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"halley/internal/event"
	"halley/internal/task"
)

// Answer writes an answer: set as Markdown on a terminal, and otherwise, or if
// it is JSON, as the model wrote it.
func (o Output) Answer(answer string) error {
	if strings.TrimSpace(answer) == "" {
		return nil
	}
	var text string
	switch {
	case json.Valid([]byte(answer)):
		text = string(JSON([]byte(strings.ReplaceAll(answer, "\r", ""))))
	case o.Terminal():
		columns, _ := o.Size()
		text = o.Markdown(answer, max(columns-1, 1))
	default:
		text = Clean(answer)
	}
	_, err := fmt.Fprintln(o, strings.TrimRight(text, "\n"))
	return err
}

// Sources lists a task's sources, with the citations that they do not bear out.
func (o Output) Sources(result task.Result) {
	var lines []string
	for _, source := range result.Sources {
		lines = append(lines, fmt.Sprintf("[%d] %s", source.ID, strings.TrimSpace(Line(source.Title)+" "+o.Paint(Faint, Line(source.URL)))))
		for _, citation := range result.Citations {
			if citation.Source == source.ID && (citation.Verdict == "unsupported" || citation.Verdict == "partial") {
				lines = append(lines, o.Paint(Warning, "    "+citation.Verdict+": "+Line(citation.Claim)))
			}
		}
	}
	o.Section("Sources", lines)
}

// Section writes clean lines under a heading, or nothing if there are none.
func (o Output) Section(heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(o, "\n%s\n", o.Paint(Strong, heading))
	for _, line := range lines {
		fmt.Fprintln(o, "  "+line)
	}
}

// Standing is one line that says how a task stands and what it has cost.
func (o Output) Standing(result task.Result) string {
	status := Line(string(result.Status))
	if result.Status == event.Partial {
		status = "partly done"
	}
	line := fmt.Sprintf("Task %s: %s, %s", Line(result.Task), status, Spending(result.CostUSD, result.BudgetUSD, result.CostEstimated))
	if !o.Terminal() || result.Status == event.Running {
		return line
	}
	return statusMark(o, result.Status) + " " + line
}

// Overview writes what a task was asked, and how its work stands.
func (o Output) Overview(result task.Result) {
	fmt.Fprintln(o, o.Standing(result))
	o.Say("Started %s", result.Created.Local().Format(time.DateTime))
	if result.Schedule != "" {
		o.Say("A run of schedule %s", result.Schedule)
	}
	if result.Turns > 0 {
		o.Say("%s that `halley fork` can start from", Count(result.Turns, "turn"))
	}
	if result.Reason != "" {
		o.Say("%s", result.Reason)
	}
	if result.Status == event.Waiting && !result.Until.IsZero() {
		o.Say("It wakes at %s.", Moment(result.Until))
	}
	o.Section("Goal", strings.Split(strings.TrimSpace(Clean(result.Goal)), "\n"))
	var plan []string
	for _, row := range planRows(o, result.Plan) {
		plan = append(plan, row.text)
	}
	o.Section("Plan", plan)
	var agents [][]string
	for _, agent := range result.Agents {
		agents = append(agents, []string{Line(agent.ID), Line(string(agent.Status)), Dollars(agent.CostUSD), Line(agent.Model), Fit(excerpt(agent.Brief), 60)})
	}
	o.Section("Subagents", Columns(agents))
}
