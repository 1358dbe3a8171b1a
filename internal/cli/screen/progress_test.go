package screen

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/task"
)

func calling(id, tool, arguments string, costUSD float64) event.ModelReplied {
	call := llm.Part{Kind: llm.CallPart, Call: &llm.Call{Name: tool, Arguments: arguments}}
	return event.ModelReplied{Parts: []llm.Part{call}, Calls: []string{id}, CostUSD: costUSD}
}

// midway shows a task with a plan, one subagent and a command that runs.
func midway(progress *Progress) {
	progress.Event(event.Main, event.TaskCreated{Options: event.Options{BudgetUSD: 5}})
	progress.Event(event.Main, event.ModelChosen{Model: "lab/big"})
	progress.Event(event.Main, event.PlanUpdated{Items: []event.PlanItem{
		{Text: "Read", Status: event.ItemDone}, {Text: "Sum", Status: event.ItemActive}, {Text: "Write", Status: event.ItemPending},
	}})
	progress.Event("a1", event.AgentStarted{Kind: "research", Brief: "Find prices"})
	progress.Event("a1", event.ModelChosen{Model: "lab/small"})
	progress.Event("a1", event.ModelReplied{CostUSD: 0.25})
	progress.Event(event.Main, calling("c1", "bash", `{"command": "python sum.py"}`, 0.5))
	progress.Live(task.Live{Agent: event.Main, Kind: "output", Call: "c1", Text: "row 1\nrow 2\n"})
}

func TestPlainProgress(t *testing.T) {
	var written strings.Builder
	progress := NewProgress(Output{Writer: &written})
	midway(progress)
	progress.Event(event.Main, event.CallFinished{Call: "c1", Failed: true, Text: "exit status 1"})
	progress.Live(task.Live{Agent: "a1", Kind: "retry", Text: "lab is busy. Trying again."})
	progress.Event(event.Main, event.ModelChosen{Model: "other/big", Reason: "lab is down"})
	progress.Event("a1", event.AgentFinished{Status: event.Done})
	progress.Event(event.Main, event.Notice{Text: "Once."})
	progress.Event("a1", event.Notice{Text: "Once."})
	want := `Model: lab/big
Plan 1/3, done: Read
Plan 2/3, active: Sum
Plan 3/3, pending: Write
[a1] Started (research): Find prices
[a1] Model: lab/small
bash python sum.py
bash failed: exit status 1
[a1] lab is busy. Trying again.
Now on other/big: lab is down
[a1] done, $0.25
Note: Once.
`
	if diff := cmp.Diff(want, written.String()); diff != "" {
		t.Error(diff)
	}
}

func TestBlockShowsPlanSubagentsAndCost(t *testing.T) {
	progress := NewProgress(Output{Writer: &strings.Builder{}})
	midway(progress)
	want := []string{
		"✓ Read",
		"▸ Sum",
		"○ Write",
		"⠋ a1  working  $0.25  lab/small  Find prices",
		"⠋ bash python sum.py",
		"  │ row 1",
		"  │ row 2",
		"⠋ $0.75 of $5.00 · working · 3s · lab/big · Ctrl-C pauses",
	}
	if diff := cmp.Diff(want, progress.board.block(Output{}, 80, 24, 3*time.Second)); diff != "" {
		t.Error(diff)
	}
	want = []string{want[1], want[3], want[4], "… 4 more lines", want[7]}
	if diff := cmp.Diff(want, progress.board.block(Output{}, 80, 5, 3*time.Second)); diff != "" {
		t.Errorf("in a short window:\n%s", diff)
	}
}

func TestBlockFitsEveryWindow(t *testing.T) {
	progress := NewProgress(Output{Writer: &strings.Builder{}})
	midway(progress)
	for i := range 30 {
		progress.Event(fmt.Sprint("b", i), event.AgentStarted{Kind: "coding", Brief: strings.Repeat("日本語", 50)})
	}
	for _, columns := range []int{1, 7, 40, 200} {
		for _, rows := range []int{1, 2, 3, 24} {
			lines := progress.board.block(Output{Colour: true}, columns, rows, 0)
			if len(lines) > rows {
				t.Errorf("%d lines in %d rows", len(lines), rows)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > columns {
					t.Errorf("%q is wider than %d", line, columns)
				}
			}
		}
	}
}

func TestBlockIsDrawnAndErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written strings.Builder
		progress := NewProgress(Output{Writer: &written, Size: func() (int, int) { return 80, 24 }})
		closeBlock := progress.Open()
		midway(progress)
		time.Sleep(frameInterval)
		synctest.Wait()
		if !strings.Contains(written.String(), "$0.75 of $5.00") {
			t.Errorf("the first frame is %q", written.String())
		}
		written.Reset()
		closeBlock()
		if got := written.String(); !strings.Contains(got, ansi.EraseScreenBelow) || strings.TrimSpace(ansi.Strip(got)) != "" {
			t.Errorf("closing wrote %q", got)
		}
	})
}

func TestNoFieldReachesTheTerminalRaw(t *testing.T) {
	var written strings.Builder
	out := Output{Writer: &written}
	progress := NewProgress(out)
	plan := []event.PlanItem{{Text: hostile, Status: hostile}}
	reply := calling("c", hostile, `{"command": "\u001b[2J\u0007"}`, 0)
	reply.Parts = append(reply.Parts, llm.Text(hostile))
	for _, agent := range []string{hostile, event.Main} {
		progress.Event(agent, event.AgentStarted{Kind: hostile, Brief: hostile})
		progress.Event(agent, event.PlanUpdated{Items: plan})
		progress.Event(agent, event.ModelChosen{Model: hostile})
		progress.Event(agent, event.ModelChosen{Model: "next", Reason: hostile})
		progress.Event(agent, event.Notice{Text: hostile})
		progress.Event(agent, reply)
		for _, kind := range []string{"retry", "output", "text"} {
			progress.Live(task.Live{Agent: agent, Kind: kind, Call: "c", Text: hostile})
		}
		out.Lines(progress.board.block(out, 200, 50, 0))
		progress.Event(agent, event.CallFinished{Call: "c", Failed: true, Text: hostile})
		progress.Event(agent, event.AgentFinished{Status: hostile, Reason: hostile})
	}
	result := task.Result{
		Summary: task.Summary{Task: hostile, Goal: hostile, Status: hostile}, Reason: hostile, Plan: plan,
		Sources:   []task.Source{{ID: 1, URL: hostile, Title: hostile}},
		Citations: []task.Citation{{Source: 1, Claim: hostile, Verdict: "unsupported"}},
		Agents:    []task.Subagent{{ID: hostile, Brief: hostile, Model: hostile, Status: hostile}},
	}
	out.Overview(result)
	out.Sources(result)
	for _, kind := range []event.RequestKind{event.Approval, event.Question} {
		out.Request(task.Request{Kind: kind, Summary: hostile, Content: hostile, Options: []string{hostile}, Grant: hostile}, true)
		out.Request(task.Request{ID: hostile, Kind: kind, Summary: hostile, Secret: &event.SecretForm{Name: hostile, Host: hostile, Header: hostile}}, false)
	}
	assertHarmless(t, written.String())
}
