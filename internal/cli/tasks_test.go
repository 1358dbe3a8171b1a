package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/event"
)

func TestTasks(t *testing.T) {
	b := newBench(t, done("ok"))
	if got := b.halley("tasks", "--json"); got.stdout != "[]\n" {
		t.Errorf("with no tasks: %+v", got)
	}
	b.halley("run", "x")
	b.result.Goal, b.result.CostUSD = "Two\nlines \x1b[2J"+strings.Repeat("long ", 100), 0.42
	lines := strings.Split(strings.TrimSpace(b.halley("tasks").stdout), "\n")
	if len(lines) != 2 || !strings.HasPrefix(lines[1], "t1234  done    $0.42") || !strings.Contains(lines[1], "Two lines long") || len(lines[1]) > 130 {
		t.Errorf("got %q", lines)
	}
}

func TestShowSucceedsWhateverTheStatus(t *testing.T) {
	b := newBench(t, turn(event.TaskEnded{Status: event.Partial, Answer: "Half.", Reason: "Out of time.", Files: []string{"a.md"}}))
	b.halley("run", "x")
	got := b.halley("show", "t1")
	b.expect(got, 0)
	for _, want := range []string{"Task t1234: partly done", "Out of time.", "Half.", "a.md"} {
		if !strings.Contains(got.stdout, want) {
			t.Errorf("%q is not in\n%s", want, got.stdout)
		}
	}
}

func TestCancelAndRemove(t *testing.T) {
	b := newBench(t, turn(event.TaskEnded{Status: event.Cancelled}))
	b.expect(b.halley("cancel", "t1"), 0, "Task t1234: cancelled")
	b.expect(b.halley("rm", "t1", "t12"), 0, "Removed task t1234")
	b.expectCalls("cancel", "remove t1234")
}

func TestModels(t *testing.T) {
	want := `MODEL    CONTEXT  $/M IN  $/M OUT  NOTES
lab/big  32768    0.075   15       vision

ROLE          MODELS, IN ORDER OF FALLBACK
orchestrator  lab/big
`
	if got := newBench(t).halley("models"); got.stdout != want {
		t.Errorf("got\n%s", got.stdout)
	}
}

func TestStopNeedsNoValidSettings(t *testing.T) {
	b := newBench(t)
	writeFile(t, filepath.Join(b.home, "config.toml"), "not toml")
	b.expect(b.halley("stop"), 0, "No server was running.")
}
