package task_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/store"
	"halley/internal/task"
	"halley/internal/tool"
)

const owner = "ada"

// world is a real store and engine around a scripted model and the test's own
// tools, which have the effects and waits that no shipped tool has yet.
type world struct {
	t     *testing.T
	cfg   *config.Config
	model llm.Model
	// worstUSD is reserved for each reply, which then costs a tenth of it.
	worstUSD float64
	script   func(turn) (llm.Reply, error)
	tools    []tool.Tool
	room     func(task string) error
	vault    vault
	// monthly is the budget of every schedule, and unusable what Chain fails with.
	monthly  *float64
	unusable error
	// days is how far a test has moved its clock.
	days atomic.Int64
	db   *store.Store
	*task.Service
}

// turn is a request as a script sees it.
type turn struct {
	ctx context.Context
	llm.Request
}

func (t turn) step() int        { return len(t.Messages) / 2 }
func (t turn) subagent() bool   { return strings.Contains(t.System, "You are a subagent") }
func (t turn) summarises() bool { return len(t.Tools) == 0 }
func (t turn) last() string     { return told(t.Messages[len(t.Messages)-1:]) }
func (t turn) all() string      { return told(t.Messages) }

func told(messages []llm.Message) string {
	var text strings.Builder
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.Result != nil {
				text.WriteString(part.Result.Text + "\n")
			} else if message.Role == llm.User {
				text.WriteString(part.Text + "\n")
			}
		}
	}
	return text.String()
}

func say(text string) (llm.Reply, error) {
	return llm.Reply{Parts: []llm.Part{llm.Text(text)}, Stop: llm.Finished}, nil
}

// use takes names and arguments in turn.
func use(calls ...string) (llm.Reply, error) {
	reply := llm.Reply{Stop: llm.Finished}
	for i := 0; i < len(calls); i += 2 {
		reply.Parts = append(reply.Parts, llm.Part{Kind: llm.CallPart, Call: &llm.Call{Name: calls[i], Arguments: calls[i+1]}})
	}
	return reply, nil
}

// useThenEcho makes the calls, and answers with all that it was told next.
func useThenEcho(calls ...string) func(turn) (llm.Reply, error) {
	return func(t turn) (llm.Reply, error) {
		if t.step() == 0 {
			return use(calls...)
		}
		return say("```\n" + t.last() + "```")
	}
}

type testArgs struct {
	Text string `json:"text,omitempty"`
}

func testTool(name string, effect tool.Effect, run func(context.Context, *tool.Call, testArgs) (tool.Result, error)) tool.Tool {
	return tool.New(tool.Spec[testArgs]{Name: name, Ordered: effect == tool.Local, Effect: tool.Always[testArgs](effect), Run: run})
}

var echo = testTool("echo", tool.Read, func(_ context.Context, _ *tool.Call, args testArgs) (tool.Result, error) {
	return tool.Result{Text: args.Text}, nil
})

func newWorld(t *testing.T, script func(turn) (llm.Reply, error), tools ...tool.Tool) *world {
	t.Parallel()
	w := &world{
		t: t, cfg: &config.Config{Home: t.TempDir()}, script: script, tools: append(tools, echo),
		model: llm.Model{Provider: "lab", ID: "m", Context: 200_000, Vision: true},
	}
	t.Cleanup(w.stop)
	return w
}

func (w *world) Chain(_ context.Context, _, pin string) ([]llm.Model, error) {
	model := w.model
	model.ID = cmp.Or(strings.TrimPrefix(pin, "lab/"), model.ID)
	return []llm.Model{model}, w.unusable
}

func (w *world) Complete(ctx context.Context, job router.Job) (router.Outcome, error) {
	request, err := job.Request(job.Models[0])
	if err != nil {
		return router.Outcome{}, err
	}
	settle, err := job.Reserve(ctx, request.Model.Name(), w.worstUSD)
	if err != nil {
		return router.Outcome{}, err
	}
	defer settle(w.worstUSD / 10)
	reply, err := w.script(turn{ctx, request})
	return router.Outcome{Model: request.Model, Reply: reply, CostUSD: w.worstUSD / 10}, err
}

// vault keeps one secret.
type vault struct {
	value  atomic.Value
	locked atomic.Bool
}

func (v *vault) Check(event.SecretForm) error { return nil }

func (v *vault) Keep(_ context.Context, _ string, _ event.SecretForm, value string) error {
	v.value.Store(value)
	return nil
}

func (v *vault) Mask(_ context.Context, _, text string) (string, error) {
	if v.locked.Load() {
		return "", errors.New("The keyring is locked.")
	}
	if value, kept := v.value.Load().(string); kept {
		text = strings.ReplaceAll(text, value, "[secret]")
	}
	return text, nil
}

type noSandboxes struct{}

func (noSandboxes) Release(string, bool) {}
func (noSandboxes) Kill(string)          {}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) start() {
	w.db = must(store.Open(w.t.Context(), w.cfg))
	w.Service = must(task.New(w.t.Context(), task.Parts{Config: w.cfg, Store: w.db, Models: w, Sandboxes: noSandboxes{}, Secrets: &w.vault}))
	w.Extend(task.Extension{Tools: w.tools, Room: w.room, MonthlyBudget: func(context.Context, string, string) (*float64, error) {
		return w.monthly, nil
	}})
	w.ok(w.Start(w.t.Context()))
}

func (w *world) stop() {
	if w.Service != nil {
		w.ok(errors.Join(w.Close(), w.db.Close()))
		w.Service = nil
	}
}

func (w *world) restart() {
	w.stop()
	w.start()
}

func (w *world) create(spec task.Spec) string {
	if w.Service == nil {
		w.start()
	}
	spec.Goal = cmp.Or(spec.Goal, "the goal")
	return must(w.Create(w.t.Context(), owner, spec))
}

func (w *world) follow(id string, untilRest bool, emit func(task.Update) error) error {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	return w.Follow(ctx, owner, id, 0, untilRest, emit)
}

// rest waits until the task is not running, and checks its status.
func (w *world) rest(id string, want event.Status) task.Result {
	w.t.Helper()
	next := int64(1)
	w.ok(w.follow(id, true, func(update task.Update) error {
		if update.Event != nil {
			if update.Event.Seq != next {
				return errors.New("a gap in the events")
			}
			next++
		}
		return nil
	}))
	result := must(w.Get(w.t.Context(), owner, id))
	if result.Status != want {
		w.t.Fatalf("want %s, got %s", want, must(json.MarshalIndent(result, "", " ")))
	}
	return result
}

// await waits for a stored event whose type and data together contain the texts.
func (w *world) await(id string, texts ...string) {
	w.t.Helper()
	found := errors.New("found")
	err := w.follow(id, false, func(update task.Update) error {
		for _, text := range texts {
			if update.Event == nil || !strings.Contains(update.Event.Type+string(update.Event.Data), text) {
				return nil
			}
		}
		return found
	})
	if !errors.Is(err, found) {
		w.t.Fatalf("no event with %q: %v", texts, err)
	}
}

// asked waits for the task to rest with one request of that kind.
func (w *world) asked(id string, kind event.RequestKind) task.Request {
	w.t.Helper()
	requests := w.rest(id, event.Waiting).Requests
	if len(requests) != 1 || requests[0].Kind != kind {
		w.t.Fatalf("want one %s request, got %+v", kind, requests)
	}
	return requests[0]
}

func (w *world) settle(request task.Request, decision event.Decision, text string) {
	must(w.Settle(w.t.Context(), owner, event.RequestSettled{ID: request.ID, Decision: decision, Text: text}))
}

func (w *world) put(id, path, content string) {
	workspace := must(w.OpenWorkspace(context.Background(), owner, id))
	defer workspace.Close()
	must(workspace.WriteFile(path, strings.NewReader(content)))
}

func (w *world) file(id, path string) string {
	workspace := must(w.OpenWorkspace(w.t.Context(), owner, id))
	defer workspace.Close()
	file := must(workspace.Open(path))
	defer file.Close()
	return string(must(io.ReadAll(file)))
}

func upload(name, content string) task.Upload {
	return task.Upload{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
