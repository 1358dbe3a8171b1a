package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/config"
	"halley/internal/egress"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/testkit/twousers"
	"halley/internal/tool"
	"halley/internal/vault"
)

func TestMain(m *testing.M) {
	if sandbox.IsGuest(os.Args) {
		os.Exit(sandbox.GuestMain())
	}
	os.Exit(twousers.Run(m))
}

type args = map[string]any

// desk is one task with its tools, and the runtime that its calls see.
type desk struct {
	tool.Runtime
	t              testing.TB
	set            *toolset
	tools          map[string]tool.Tool
	calls          atomic.Int64
	steered        atomic.Bool
	shown, notices chan string
	resultBytes    int
	// approved holds what was put to the user, who approves of everything.
	approved []tool.Action
}

// newDesk lets commands reach the given private addresses.
func newDesk(t testing.TB, reachable ...string) *desk {
	cfg := &config.Config{Home: t.TempDir(), Network: config.Network{AllowPrivate: reachable}}
	db, err := store.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	proxy, err := egress.NewProxy(cfg, db, vault.Open(cfg, db))
	if err != nil {
		t.Fatal(err)
	}
	sandboxes := sandbox.NewManager(cfg)
	sandboxes.UseProxy(proxy)
	t.Cleanup(func() {
		sandboxes.Close()
		proxy.Close()
		db.Close()
	})
	d := &desk{t: t, set: newToolset(cfg, sandboxes, proxy), tools: map[string]tool.Tool{}, shown: make(chan string, 1), notices: make(chan string, 10)}
	for _, each := range d.set.tools() {
		d.tools[each.Name] = each
	}
	return d
}

func (d *desk) Steered() bool { return d.steered.Load() }

func (d *desk) Show(text string) {
	select {
	case d.shown <- text:
	default:
	}
}

func (d *desk) Notify(_ context.Context, text string) error {
	d.notices <- text
	return nil
}

func (d *desk) Recall(string) json.RawMessage { return nil }

func (d *desk) Record(context.Context, string, json.RawMessage) error { return nil }

func (d *desk) Pass(context.Context, tool.Action, func(context.Context) (string, error)) error {
	return tool.ErrNeedsConsent
}

func (d *desk) CauseInTurn(ctx context.Context, actions []tool.Action, n int, send func(context.Context) (string, error)) (string, error) {
	d.approved = append(d.approved, actions[n])
	return send(ctx)
}

// unfinished is bash's objection to ending the turn.
func (d *desk) unfinished() string { return d.tools["bash"].Unfinished(d.t.Context(), "task") }

// call gives its calls the ids c1, c2 and so on.
func (d *desk) call(ctx context.Context, agent, name string, arguments args) (tool.Result, error) {
	text, err := json.Marshal(arguments)
	if err != nil {
		return tool.Result{}, err
	}
	bound, err := d.tools[name].Bind(string(text))
	if err != nil {
		return tool.Result{}, err
	}
	return bound.Run(ctx, &tool.Call{ID: fmt.Sprint("c", d.calls.Add(1)), Task: "task", Agent: agent, ResultBytes: d.resultBytes, Runtime: d})
}

func (d *desk) as(agent, name string, arguments args) tool.Result {
	d.t.Helper()
	result, err := d.call(d.t.Context(), agent, name, arguments)
	if err != nil {
		d.t.Fatalf("%s %.200v: %v", name, arguments, err)
	}
	return result
}

func (d *desk) use(name string, arguments args) tool.Result {
	d.t.Helper()
	return d.as("main", name, arguments)
}

func (d *desk) bash(command string) tool.Result {
	d.t.Helper()
	return d.use("bash", args{"command": command})
}

func (d *desk) refused(name string, arguments args, want string) {
	d.t.Helper()
	result, err := d.call(d.t.Context(), "main", name, arguments)
	if err == nil {
		d.t.Fatalf("%s %.200v gave %q, want an error with %q", name, arguments, result.Text, want)
	}
	has(d.t, err.Error(), want)
	if strings.Contains(err.Error(), d.set.cfg.Home) {
		d.t.Errorf("the error names a path of the host: %v", err)
	}
}

func (d *desk) put(name, content string) {
	d.t.Helper()
	files, err := sandbox.OpenWorkspace(d.set.cfg, "task")
	if err != nil {
		d.t.Fatal(err)
	}
	defer files.Close()
	if _, err := files.WriteFile(name, strings.NewReader(content)); err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) hostPath(name string) string {
	return filepath.Join(d.set.cfg.Task("task").Workspace, name)
}

func (d *desk) content(name string) string {
	d.t.Helper()
	content, err := os.ReadFile(d.hostPath(name))
	if err != nil {
		d.t.Fatal(err)
	}
	return string(content)
}

func has(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%.500q lacks %q", text, want)
	}
}

func same(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %.500q, want %.500q", got, want)
	}
}
