package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"halley/internal/api"
	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
	"halley/internal/client"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/task"
)

const taskID = "t1234"

// ctrlC, among the events of a turn, is the user's interrupt.
type ctrlC struct{ event.Notice }

// bench is a user's machine with a scripted server, which holds one task. The
// end-to-end tests drive the real one.
type bench struct {
	t *testing.T
	// turns holds the events that follow each change, in order.
	turns   [][]event.Body
	outputs map[string]string
	// missing holds the parts that are not installed.
	missing map[string]bool
	hasKey  bool
	// installError is how every installation ends.
	installError error
	// leavesSleeper has the user press Ctrl-C while the task waits for its timer.
	leavesSleeper bool

	stdin string
	// typed is nil without a terminal.
	typed io.Reader
	home  string

	spec      task.Spec
	calls     []string
	log       []event.Event
	result    task.Result
	interrupt func()
}

func newBench(t *testing.T, turns ...[]event.Body) *bench {
	t.Chdir(t.TempDir())
	return &bench{t: t, turns: turns, home: t.TempDir(), result: task.Result{Summary: task.Summary{Task: taskID}, BudgetUSD: 5}}
}

func turn(bodies ...event.Body) []event.Body { return bodies }

func done(answer string) []event.Body {
	return turn(event.TaskEnded{Status: event.Done, Answer: answer})
}

func (b *bench) typing(lines ...string) *bench {
	b.typed = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return b
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (b *bench) halley(args ...string) outcome {
	var stdout, stderr strings.Builder
	status := b.program(&stdout, &stderr).execute(b.t.Context(), args)
	return outcome{status, stdout.String(), stderr.String()}
}

func (b *bench) program(stdout, stderr io.Writer) *program {
	p := &program{
		stdin: strings.NewReader(b.stdin), stdout: screen.Output{Writer: stdout}, stderr: screen.Output{Writer: stderr},
		getenv: func(name string) string { return map[string]string{"HALLEY_HOME": b.home}[name] },
		interruptible: func(ctx context.Context) (context.Context, context.CancelFunc) {
			ctx, b.interrupt = context.WithCancel(ctx)
			return ctx, b.interrupt
		},
		dial: func(context.Context, *config.Config, client.Options) (server, error) { return b, nil },
		installer: installer{
			lacksToolbox: func(*config.Config) bool { return b.missing["toolbox"] },
			missing: func(_ context.Context, _ *config.Config, part string) (string, bool) {
				return "The " + part + " takes 1 GB.", b.missing[part]
			},
			install: func(_ context.Context, _ *config.Config, part string, _ io.Writer) error {
				b.calls = append(b.calls, "install "+part)
				b.missing[part] = b.installError != nil
				return b.installError
			},
		},
	}
	if b.typed != nil {
		p.keyboard = keyboard.New(b.typed, p.stderr)
	}
	return p
}

// expect checks the exit status, and that standard error holds each phrase.
func (b *bench) expect(got outcome, status int, phrases ...string) {
	b.t.Helper()
	if got.status != status {
		b.t.Errorf("exit status %d, want %d; standard error:\n%s", got.status, status, got.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.stderr, phrase) {
			b.t.Errorf("standard error lacks %q:\n%s", phrase, got.stderr)
		}
	}
}

func (b *bench) expectCalls(want ...string) {
	b.t.Helper()
	if !slices.Equal(b.calls, want) {
		b.t.Errorf("calls %q, want %q", b.calls, want)
	}
}

func (b *bench) change(format string, args ...any) error {
	b.calls = append(b.calls, strings.TrimSpace(fmt.Sprintf(format, args...)))
	b.result.Status = event.Running
	if len(b.turns) == 0 {
		b.t.Fatalf("no turn is left after %q", b.calls)
	}
	for _, body := range b.turns[0] {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		b.result.Seq++
		b.log = append(b.log, event.Event{Seq: b.result.Seq, Task: taskID, Agent: event.Main, Type: body.Type(), Data: data})
		switch body := body.(type) {
		case ctrlC:
			b.log[len(b.log)-1].Type = "ctrl-c"
		case event.TaskEnded:
			b.result.Status, b.result.Answer, b.result.Reason, b.result.Files = body.Status, body.Answer, body.Reason, body.Files
		case event.TaskParked:
			b.result.Status, b.result.Until = event.Waiting, body.Until
		case event.TaskPaused:
			b.result.Status = event.Waiting
		case event.SourceAdded:
			b.result.Sources = append(b.result.Sources, task.Source{ID: body.ID, URL: body.URL, Title: body.Title})
		case event.RequestOpened:
			b.result.Requests = append(b.result.Requests, task.Request{
				ID: body.ID, Task: taskID, Kind: body.Kind, Summary: body.Summary, Content: body.Content, Options: body.Options,
				Grant: body.Grant, NeedsGrant: body.NeedsGrant, Secret: body.Secret,
			})
		}
	}
	b.turns = b.turns[1:]
	return nil
}

func (b *bench) Create(ctx context.Context, spec task.Spec) (string, error) {
	if _, err := b.Models(ctx); err != nil {
		return "", err
	}
	b.spec = spec
	return taskID, b.change("create")
}

func (b *bench) Get(_ context.Context, id string) (task.Result, error) {
	if !strings.HasPrefix(taskID, id) {
		return task.Result{}, fmt.Errorf("task %s was %w", id, task.ErrNotFound)
	}
	return b.result, nil
}

func (b *bench) Follow(ctx context.Context, _ string, options client.FollowOptions, emit func(task.Update) error) error {
	if !options.UntilRest && b.leavesSleeper {
		b.interrupt()
		return ctx.Err()
	}
	if !options.UntilRest {
		if err := b.change("timer"); err != nil {
			return err
		}
	}
	for _, entry := range b.log[options.After:] {
		if err := emit(task.Update{Event: &entry}); err != nil {
			return err
		}
		if entry.Type == "ctrl-c" && b.result.Status == event.Running {
			b.interrupt()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if b.result.Status == event.Running {
		b.t.Fatal("the command waits for a task that will never rest")
	}
	return nil
}

func (b *bench) List(context.Context, int) ([]task.Summary, error) {
	if len(b.log) == 0 {
		return nil, nil
	}
	return []task.Summary{b.result.Summary}, nil
}

func (b *bench) Send(_ context.Context, _ string, message task.Message) error {
	return b.change("send %s with %d", message.Text, len(message.Files))
}

func (b *bench) Pause(ctx context.Context, _ string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return b.change("pause")
}

func (b *bench) Resume(_ context.Context, _ string, change event.TaskResumed) error {
	if change.BudgetUSD != nil {
		return b.change("resume $%v %s", *change.BudgetUSD, change.Model)
	}
	return b.change("resume %s", change.Model)
}

func (b *bench) Cancel(context.Context, string) error { return b.change("cancel") }

func (b *bench) Remove(_ context.Context, id string) error {
	b.calls = append(b.calls, "remove "+id)
	return nil
}

func (b *bench) Settle(_ context.Context, settled event.RequestSettled) (string, error) {
	return taskID, b.change("%s %s %s%s", settled.ID, settled.Decision, settled.Text, settled.Scope)
}

func (b *bench) Requests(context.Context) ([]task.Request, error) {
	return slices.Clone(b.result.Requests), nil
}

func (b *bench) Models(context.Context) (router.Listing, error) {
	if b.missing["model"] && !b.hasKey {
		return router.Listing{}, &router.NoModelError{Message: "There is no model. Set a key."}
	}
	model := llm.Model{Provider: "lab", ID: "big", Context: 32768, Vision: true, Prices: llm.Prices{Input: 0.075, Output: 15}}
	return router.Listing{Roles: map[string][]string{"orchestrator": {model.Name()}}, Models: []llm.Model{model}}, nil
}

func (b *bench) Files(_ context.Context, _, folder string) ([]api.File, error) {
	var files []api.File
	for _, name := range slices.Sorted(maps.Keys(b.outputs)) {
		files = append(files, api.File{Path: folder + "/" + name})
	}
	return files, nil
}

func (b *bench) Download(_ context.Context, _, path string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(b.outputs[strings.TrimPrefix(path, "outputs/")])), nil
}

func (b *bench) Close() error { return nil }
