package screen

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/task"
)

// keptTail is how many bytes of live output are kept, enough for a few lines.
const keptTail = 2000

// board is how a task stands, folded from its updates.
type board struct {
	plan      []event.PlanItem
	main      agent
	subagents []*agent
	calls     []*call
	costUSD   float64
	budgetUSD float64
	estimated bool
	// parkedUntil is set while the task waits for a timer.
	parkedUntil time.Time
	consent     consentTrail
}

type agent struct {
	id, brief, model string
	status           event.Status
	costUSD          float64
	// writing is the kind of the reply in progress, and draft is its end.
	writing, draft string
}

type call struct {
	id, agent, tool, subject string
	waiting                  bool
	output                   string
}

// note is a line that stays on the screen.
type note struct {
	text string
	tone Tone
	in   views
}

// views says which views print a note. The live one leaves out what its block
// already shows.
type views int

const (
	bothViews views = iota
	plainView
	liveView
)

func (b *board) agent(id string) *agent {
	if i := slices.IndexFunc(b.subagents, func(a *agent) bool { return a.id == id }); i >= 0 {
		return b.subagents[i]
	}
	return &b.main
}

func (b *board) call(id string) *call {
	if i := slices.IndexFunc(b.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		return b.calls[i]
	}
	return nil
}

func (b *board) applyLive(live task.Live) []note {
	agent := b.agent(live.Agent)
	switch live.Kind {
	case "output":
		if call := b.call(live.Call); call != nil {
			call.output = tail(call.output + live.Text)
		}
	case "retry":
		agent.writing, agent.draft = "", ""
		return []note{{text: label(live.Agent) + Line(live.Text), tone: Warning}}
	default:
		if agent.writing != live.Kind {
			agent.writing, agent.draft = live.Kind, ""
		}
		agent.draft = tail(agent.draft + live.Text)
	}
	return nil
}

func (b *board) apply(id string, body event.Body) []note {
	agent := b.agent(id)
	b.parkedUntil = time.Time{}
	switch body := body.(type) {
	case event.TaskCreated:
		b.budgetUSD = body.Options.BudgetUSD
	case event.TaskResumed:
		if body.BudgetUSD != nil {
			b.budgetUSD = *body.BudgetUSD
		}
	case event.TaskForked:
		b.costUSD, b.budgetUSD, b.estimated = 0, body.Options.BudgetUSD, false
		return []note{{text: fmt.Sprintf("Forked from turn %d of task %s.", body.Turn, Line(body.From)), tone: Faint}}
	case event.TaskRestored:
		return []note{{text: "Restored from a backup. Approvals that were not yet used are void.", tone: Warning}}
	case event.RequestOpened, event.RequestSettled, event.EffectIntended, event.EffectFinished:
		return b.consent.apply(id, body)
	case event.TaskParked:
		b.parkedUntil = body.Until
	case event.TaskEnded:
		b.calls, b.subagents = nil, nil
	case event.PlanUpdated:
		if agent == &b.main {
			return b.replan(body.Items)
		}
	case event.AgentStarted:
		return b.start(id, body)
	case event.AgentFinished:
		return b.finish(agent, body)
	case event.ModelChosen:
		return chooseModel(id, agent, body)
	case event.ModelReplied:
		b.spend(agent, body.CostUSD)
		b.estimated = b.estimated || body.Estimated
		agent.writing, agent.draft = "", ""
		return b.startCalls(id, body)
	case event.HistoryCompacted:
		b.spend(agent, body.CostUSD)
		return []note{{text: label(id) + "Summarised earlier steps to make room.", tone: Faint}}
	case event.CallWaiting:
		b.setWaiting(body.Call, true)
	case event.CallStarted:
		b.setWaiting(body.Call, false)
	case event.CallFinished:
		return b.finishCall(body)
	}
	return nil
}

func (b *board) spend(agent *agent, usd float64) {
	agent.costUSD += usd
	b.costUSD += usd
}

func (b *board) setWaiting(id string, waiting bool) {
	if call := b.call(id); call != nil {
		call.waiting = waiting
	}
}

func (b *board) replan(items []event.PlanItem) []note {
	var notes []note
	for i, item := range items {
		if !slices.Contains(b.plan, item) {
			text := fmt.Sprintf("Plan %d/%d, %s: %s", i+1, len(items), Line(string(item.Status)), Line(item.Text))
			notes = append(notes, note{text: text, in: plainView})
		}
	}
	b.plan = items
	return notes
}

func (b *board) start(id string, started event.AgentStarted) []note {
	agent := &agent{id: id, brief: excerpt(started.Brief), status: event.Running}
	b.subagents = append(b.subagents, agent)
	return []note{{text: label(id) + "Started (" + Line(started.Kind) + "): " + agent.brief, in: plainView}}
}

func (b *board) finish(agent *agent, finished event.AgentFinished) []note {
	agent.status = finished.Status
	b.calls = slices.DeleteFunc(b.calls, func(c *call) bool { return c.agent == agent.id })
	text := fmt.Sprintf("%s%s, %s", label(agent.id), Line(string(finished.Status)), Dollars(agent.costUSD))
	if finished.Reason != "" {
		return []note{{text: text + ": " + Line(finished.Reason), tone: Warning}}
	}
	return []note{{text: text, in: plainView}}
}

func chooseModel(id string, agent *agent, chosen event.ModelChosen) []note {
	before := agent.model
	agent.model = Line(chosen.Model)
	switch {
	case before == agent.model:
		return nil
	case before == "":
		return []note{{text: label(id) + "Model: " + agent.model, in: plainView}}
	case chosen.Reason == "":
		return []note{{text: label(id) + "Now on " + agent.model, tone: Warning}}
	}
	return []note{{text: label(id) + "Now on " + agent.model + ": " + Line(chosen.Reason), tone: Warning}}
}

func (b *board) startCalls(id string, reply event.ModelReplied) []note {
	var notes []note
	made := llm.CallsOf(reply.Parts)
	if said := Line(llm.TextOf(reply.Parts)); said != "" && len(made) > 0 && id == event.Main {
		notes = append(notes, note{text: said})
	}
	for i := range min(len(made), len(reply.Calls)) {
		// The plan and the subagents have lines of their own.
		if made[i].Name == "update_plan" || made[i].Name == "run_subagent" {
			continue
		}
		call := &call{id: reply.Calls[i], agent: id, tool: excerpt(made[i].Name), subject: subject(made[i].Arguments)}
		b.calls = append(b.calls, call)
		notes = append(notes, note{text: label(id) + call.title(), in: plainView})
	}
	return notes
}

func (b *board) finishCall(finished event.CallFinished) []note {
	ended := b.call(finished.Call)
	if ended == nil {
		return nil
	}
	b.calls = slices.DeleteFunc(b.calls, func(c *call) bool { return c == ended })
	var notes []note
	mark := "✓ "
	if finished.Failed {
		mark = "✗ "
		why := excerpt(strings.Join(lastLines(finished.Text, 2), " "))
		notes = append(notes, note{text: label(ended.agent) + ended.tool + " failed: " + why, in: plainView})
	}
	if ended.agent == event.Main {
		notes = append(notes, note{text: mark + ended.title(), tone: Faint, in: liveView})
	}
	return notes
}

func (c *call) title() string { return strings.TrimSpace(c.tool + " " + c.subject) }

// subject picks the argument that says most about a call.
func subject(arguments string) string {
	var fields map[string]any
	if json.Unmarshal([]byte(arguments), &fields) != nil {
		return ""
	}
	for _, name := range []string{"command", "url", "query", "pattern", "path", "question", "task", "name", "action"} {
		if value, ok := fields[name].(string); ok {
			return excerpt(value)
		}
	}
	return ""
}

func label(agent string) string {
	if agent == event.Main || agent == "" {
		return ""
	}
	return "[" + Line(agent) + "] "
}

func excerpt(text string) string { return Fit(Line(text[:min(len(text), keptTail)]), 160) }

func tail(text string) string { return text[max(0, len(text)-keptTail):] }

// lastLines returns the last lines that hold anything, cleaned.
func lastLines(text string, count int) []string {
	lines := strings.Split(strings.ReplaceAll(Clean(tail(text)), "\t", "  "), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	return lines[max(0, len(lines)-count):]
}
