package cli

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"halley/internal/event"
	"halley/internal/task"
)

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func expectFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func TestATimeLimitMayBeInDays(t *testing.T) {
	b := newBench(t, done("Done."))
	if b.expect(b.halley("run", "Go", "--timeout", "2d"), 0); b.spec.Timeout != 48*time.Hour {
		t.Errorf("got %s", b.spec.Timeout)
	}
}

func TestRunPassesOnEveryFlag(t *testing.T) {
	b := newBench(t, done("{}"))
	writeFile(t, "a,b.csv", "x")
	writeFile(t, "schema.json", "\ufeff{\"type\": \"object\"}\r\n")
	b.expect(b.halley("run", "Sum it", "--file", "a,b.csv", "--model", "lab/big", "--budget", "$0", "--mode", "read-only",
		"--allow", "GET,POST a.example", "--allow", "bash", "--timeout", "90s", "--schema", "schema.json"), 0)
	if len(b.spec.Files) != 1 || b.spec.Files[0].Name != "a,b.csv" {
		t.Errorf("files %+v", b.spec.Files)
	}
	want := task.Spec{
		Goal: "Sum it", Model: "lab/big", BudgetUSD: new(0.0), Mode: event.ReadOnly,
		Allow: []string{"GET,POST a.example", "bash"}, Timeout: 90 * time.Second, Schema: []byte(`{"type": "object"}`),
	}
	b.spec.Files = nil
	if diff := cmp.Diff(want, b.spec); diff != "" {
		t.Error(diff)
	}
}

func TestGoalReadsAlikeHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"é\nb", "\ufeffé\r\nb\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"} {
		b := newBench(t, done("ok"))
		b.stdin = saved
		b.expect(b.halley("run", "-"), 0)
		if b.spec.Goal != "é\nb" {
			t.Errorf("%q gave the goal %q", saved, b.spec.Goal)
		}
	}
}

func TestBadUsageGetsOneLineAndStartsNothing(t *testing.T) {
	for _, test := range []struct{ args, stdin, config, want string }{
		{args: "", want: "needs a terminal"},
		{args: "rnu", want: "Did you mean `halley run`?"},
		{args: "summarise", want: `halley run "GOAL"`},
		{args: "run", want: "GOAL is missing"},
		{args: "send t1", want: "TEXT is missing"},
		{args: "rm", want: "ID is missing"},
		{args: "run x --file a.csv b.csv", want: "each file its own --file"},
		{args: "answer r1 two words", want: "Put the text in quotes"},
		{args: "run x --fast", want: "halley run --help"},
		{args: "run x --file sales.csv", want: "sales.csv does not exist"},
		{args: "run x --budget -1", want: "amount in dollars"},
		{args: "run x --budget NaN", want: "amount in dollars"},
		{args: "resume t1 --budget 1,50", want: "amount in dollars"},
		{args: "run x --mode yolo", want: "ask, read-only or auto"},
		{args: "run x --timeout 30", want: "with its unit"},
		{args: "run x --out=", want: "cannot be empty"},
		{args: "run x --out notes.txt", want: "Cannot write to the folder notes.txt"},
		{args: "run x --detach --out .", want: "halley resume ID --out"},
		{args: "run x --schema none.json", want: "none.json does not exist"},
		{args: "run x --schema notes.txt", want: "not valid JSON"},
		{args: "run -", stdin: " \n", want: "goal is empty"},
		{args: "run -", stdin: "caf\xe9", want: "not UTF-8"},
		{args: "run -", stdin: strings.Repeat("x", maxTextBytes+1), want: "over 1 MB"},
		{args: "send t1 -", want: "message is empty"},
		{args: "run x", config: "\n[netting]\n", want: "line 2"},
		{args: "tasks --limit 0", want: "at least 1"},
		{args: "show zz", want: "not found"},
		{args: "rm t1 zz", want: "not found"},
		{args: "setup browzer", want: "toolbox"},
		{args: "run x --file \x1b[2Jname", want: "The file name does not exist"},
	} {
		t.Run(test.args, func(t *testing.T) {
			b := newBench(t)
			b.stdin = test.stdin
			writeFile(t, "notes.txt", "words")
			writeFile(t, filepath.Join(b.home, "config.toml"), test.config)
			got := b.halley(strings.Fields(test.args)...)
			b.expect(got, 2, test.want)
			b.expectCalls()
			if got.stdout != "" || strings.Count(got.stderr, "\n") != 1 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestGoalThatBeginsWithDash(t *testing.T) {
	b := newBench(t, done("ok"))
	b.expect(b.halley("run", "- first item"), 2, "Put -- before it")
	b.expect(b.halley("run", "--", "- first item"), 0)
	if b.spec.Goal != "- first item" {
		t.Errorf("the goal is %q", b.spec.Goal)
	}
}

func TestExitStatusAndReason(t *testing.T) {
	for status, want := range map[event.Status]int{event.Failed: 1, event.Cancelled: 1, event.Partial: 4} {
		for _, format := range []string{"--json=false", "--json"} {
			b := newBench(t, turn(event.TaskEnded{Status: status, Reason: "The key was rejected."}))
			got := b.halley("run", "x", format)
			b.expect(got, want)
			if strings.Count(got.stderr, "The key was rejected.") != 1 {
				t.Errorf("%s: standard error is %q", status, got.stderr)
			}
		}
	}
}

func TestOnlyTheResultGoesToStandardOutput(t *testing.T) {
	source := event.SourceAdded{ID: 1, URL: "https://a.example/", Title: "A"}
	for answer, want := range map[string]string{
		"**Twelve** [1].": "**Twelve** [1].\n\nSources\n  [1] A https://a.example/\n",
		`{"sites": 12}`:   `{"sites": 12}` + "\n",
	} {
		b := newBench(t, turn(event.ModelChosen{Model: "lab/big"}, source, event.TaskEnded{Status: event.Done, Answer: answer, Files: []string{"a.md"}}))
		got := b.halley("run", "x")
		b.expect(got, 0, "lab/big", "halley show t1234 --out DIR", "a.md")
		if got.stdout != want {
			t.Errorf("got %q, want %q", got.stdout, want)
		}
	}
}

// jsonTypes gives the type of each line.
func jsonTypes(t *testing.T, lines string) string {
	t.Helper()
	var types []string
	for line := range strings.Lines(lines) {
		var fields struct{ Type, Task string }
		if err := json.Unmarshal([]byte(line), &fields); err != nil || fields.Task != taskID {
			t.Fatalf("line %q: %v", line, err)
		}
		types = append(types, fields.Type)
	}
	return strings.Join(types, " ")
}

func TestJSONLines(t *testing.T) {
	b := newBench(t, turn(event.TaskCreated{}, event.TaskEnded{Status: event.Done}), turn(event.Message{}, event.TaskEnded{Status: event.Done}))
	b.outputs = map[string]string{"a.md": "a"}
	for _, test := range []struct{ args, want string }{
		{"run x --json --out .", "task.created task.ended result"},
		{"--json send t1 more", "message task.ended result"},
		{"show t1 --json", "result"},
		{"show t1 --json --events", "task.created task.ended message task.ended result"},
	} {
		got := b.halley(strings.Fields(test.args)...)
		if types := jsonTypes(t, got.stdout); types != test.want || got.stderr != "" || got.status != 0 {
			t.Errorf("%s: got %q, %+v", test.args, types, got)
		}
	}
	expectFile(t, "a.md", "a")
}

func TestDetachPrintsOnlyTheID(t *testing.T) {
	b := newBench(t, turn(event.TaskCreated{}))
	if got := b.halley("run", "x", "--detach"); got.stdout != taskID+"\n" || got.status != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestOutSaysWhatItRenamedAndWhatFailed(t *testing.T) {
	b := newBench(t, done("Written."))
	b.outputs = map[string]string{"chart": "c", "report.md": "new"}
	writeFile(t, "report.md", "mine")
	writeFile(t, "chart/mine", "mine")
	got := b.halley("run", "x", "--out", ".")
	b.expect(got, 1, "report.md → report.old-1.md", "chart: a folder has that name", "halley show t1234 --out DIR")
	expectFile(t, "report.md", "new")
	expectFile(t, "report.old-1.md", "mine")
	if got.stdout != "Written.\n" {
		t.Errorf("the answer is %q", got.stdout)
	}
	b.expect(b.halley("show", "t1", "--out", "other"), 0)
	expectFile(t, "other/chart", "c")
}

func TestUnwritableResultFailsAndCostsNoFile(t *testing.T) {
	b := newBench(t, done("Written."))
	b.outputs = map[string]string{"a.md": "a"}
	reader, closed := io.Pipe()
	reader.Close()
	var stderr strings.Builder
	status := b.program(closed, &stderr).execute(t.Context(), []string{"run", "x", "--out", "."})
	b.expect(outcome{status: status, stderr: stderr.String()}, 1, "cannot write the result")
	expectFile(t, "a.md", "a")
}

func TestCtrlCPausesAndResumeGoesOn(t *testing.T) {
	b := newBench(t, turn(event.Notice{Text: "Early."}, ctrlC{}), turn(event.TaskPaused{}), done("Finished."))
	b.expect(b.halley("run", "x"), 3, "Early.", "halley resume t1234")
	got := b.halley("resume", "t1", "--budget", "9", "--model", "lab/small")
	b.expect(got, 0)
	b.expectCalls("create", "pause", "resume $9 lab/small")
	if got.stdout != "Finished.\n" || strings.Contains(got.stderr, "Early.") {
		t.Errorf("got %+v", got)
	}
}

func TestTimerIsAwaitedOnlyOnTerminal(t *testing.T) {
	sleep := turn(event.TaskParked{Until: time.Now().Add(time.Hour)})
	b := newBench(t, sleep)
	b.expect(b.halley("run", "x"), 3)
	b = newBench(t, sleep, done("Awake.")).typing()
	b.expect(b.halley("run", "x"), 0)
	b.expectCalls("create", "timer")
}
