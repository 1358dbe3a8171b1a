package share

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/testkit/gitserver"
	"halley/internal/tool"
	"halley/internal/vault"
)

const taskID = "t1"

type files = map[string]string

// world is one task, whose workspace the test changes as a command would.
type world struct {
	*Service
	t     *testing.T
	token string
	calls int
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	env := map[string]string{"PATH": os.Getenv("PATH"), "HOME": t.TempDir()}
	w := &world{t: t, token: gitserver.Token}
	cfg := &config.Config{Home: t.TempDir(), Getenv: func(name string) string { return env[name] }}
	w.Service = New(cfg, func(_, _, _ string) *http.Client { return &http.Client{Transport: w} })
	return w
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Path, "/api/") {
		request.Header.Set("Authorization", "Bearer "+w.token)
	} else {
		request.SetBasicAuth("git", w.token)
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

func (w *world) prepare(options event.Options) string {
	w.t.Helper()
	briefing, err := w.Prepare(w.t.Context(), "owner", taskID, options)
	must(w.t, err)
	return briefing
}

func (w *world) wantRefused(options event.Options, parts ...string) {
	w.t.Helper()
	w.calls++
	_, err := w.Prepare(w.t.Context(), "owner", fmt.Sprint("refused", w.calls), options)
	if _, ok := errors.AsType[*tool.InputError](err); !ok {
		w.t.Fatalf("%+v: got %v, want a refusal", options, err)
	}
	wantText(w.t, err.Error(), parts...)
}

func (w *world) path(name string) string { return filepath.Join(w.cfg.Task(taskID).Workspace, name) }

// call is one call of a tool, and its runtime.
type call struct {
	tool.Runtime
	w        *world
	id       string
	bound    tool.Bound
	notes    map[string]json.RawMessage
	asked    *tool.Action
	approved bool
	// refusal settles the request, if it is set.
	refusal error
}

func (w *world) call(name, arguments string) *call {
	w.calls++
	c := &call{w: w, id: fmt.Sprint("c", w.calls), notes: map[string]json.RawMessage{}}
	for _, t := range w.Tools() {
		if t.Name == name {
			var err error
			c.bound, err = t.Bind(arguments)
			must(w.t, err)
		}
	}
	return c
}

func (c *call) Record(_ context.Context, key string, value json.RawMessage) error {
	c.notes[key] = value
	return nil
}

func (c *call) Recall(key string) json.RawMessage { return c.notes[key] }

func (c *call) Cause(ctx context.Context, _ string, action tool.Action, send func(context.Context) (string, error)) (string, error) {
	if c.asked != nil && *c.asked != action {
		c.w.t.Errorf("the request changed from %+v to %+v", *c.asked, action)
	}
	if c.asked = &action; c.refusal != nil {
		return "", c.refusal
	}
	if !c.approved {
		return "", tool.ErrWaiting
	}
	return send(ctx)
}

// run returns what the model would read.
func (c *call) run() string {
	result, err := c.bound.Run(c.w.t.Context(), &tool.Call{ID: c.id, Task: taskID, Owner: "owner", Mask: mask, Runtime: c})
	if err != nil {
		return err.Error()
	}
	return result.Text
}

func (c *call) ask() *call {
	c.w.t.Helper()
	if got := c.run(); got != tool.ErrWaiting.Error() {
		c.w.t.Fatalf("the user was not asked: %s", got)
	}
	return c
}

func (c *call) approve() string {
	c.approved = true
	return c.run()
}

var errDenied = errors.New("Not done: the user did not approve it.")

func (c *call) refuse(how error) string {
	c.ask().refusal = how
	return c.run()
}

const secretValue = "vault-token-123456"

func mask(_ context.Context, text string) (string, error) {
	return vault.NewMasker([]vault.Revealed{{Secret: vault.Secret{Name: "tok"}, Value: secretValue}}).String(text), nil
}

// put makes files. Content that begins with "->" makes a link, and "/" a folder.
func put(t *testing.T, dir string, made files) {
	t.Helper()
	for name, content := range made {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(t, os.Symlink(target, name))
		} else if content == "/" {
			must(t, os.MkdirAll(name, 0o755))
		} else {
			must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
}

func remove(t *testing.T, dir string, names ...string) {
	for _, name := range names {
		must(t, os.RemoveAll(filepath.Join(dir, name)))
	}
}

// wantFiles compares all that a folder holds, written as for put.
func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		below, _ := filepath.Rel(dir, name)
		if target, err := os.Readlink(name); err == nil {
			got[below] = "->" + target
		} else if content, err := os.ReadFile(name); err == nil {
			got[below] = string(content)
		} else if children, _ := os.ReadDir(name); len(children) == 0 && below != "." {
			got[below] = "/"
		}
		return err
	}))
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", dir, difference)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %.3000s", part, text)
		}
	}
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
