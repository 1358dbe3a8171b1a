package client_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"halley/internal/api"
	"halley/internal/app"
	"halley/internal/client"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/task"
	"halley/internal/testkit/standin"
)

// TestMain lets the test binary be the server that a client starts.
func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{"serve", "--background"}) {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	cfg, err := config.Load(os.Getenv)
	if err == nil {
		err = app.Serve(ctx, cfg, app.ServeOptions{Background: true, Version: os.Getenv("TEST_VERSION")})
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// home is a HALLEY_HOME, and the shell from which commands use it.
type home struct {
	t        *testing.T
	folder   string
	env      map[string]string
	settings string

	mu      sync.Mutex
	notices []string
}

func newHome(t *testing.T, script standin.Script) *home { return newHomeIn(t, t.TempDir(), script) }

func newHomeIn(t *testing.T, folder string, script standin.Script) *home {
	t.Parallel()
	model := standin.Start(t, llm.OpenAIChat, standin.Options{}, script)
	h := &home{t: t, folder: folder, env: map[string]string{
		"HALLEY_HOME": folder, "HALLEY_LOCAL_SERVERS": "off", "LAB_KEY": "first-key", "TEST_VERSION": "1",
	}}
	h.settings = fmt.Sprintf("[providers.lab]\napi = \"openai-chat\"\nbase_url = %q\napi_key_env = \"LAB_KEY\"\n[roles]\ndefault = \"lab/one\"\n", model.URL)
	must(t, os.MkdirAll(folder, 0o755))
	h.configure("")
	t.Cleanup(func() {
		_, err := client.Stop(context.Background(), &config.Config{Home: folder})
		must(t, err)
	})
	return h
}

func (h *home) configure(more string) {
	must(h.t, os.WriteFile(filepath.Join(h.folder, "config.toml"), []byte(h.settings+more), 0o600))
}

func (h *home) config() *config.Config {
	cfg, err := config.Load(func(name string) string { return h.env[name] })
	must(h.t, err)
	return cfg
}

func (h *home) options() client.Options {
	options := client.Options{Version: h.env["TEST_VERSION"], Notify: func(message string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.notices = append(h.notices, message)
	}}
	for name, value := range h.env {
		options.Env = append(options.Env, name+"="+value)
	}
	return options
}

func (h *home) connect() *client.Client {
	h.t.Helper()
	c, err := client.Connect(h.t.Context(), h.config(), h.options())
	must(h.t, err)
	h.t.Cleanup(func() { c.Close() })
	return c
}

// command is a short command: it connects, learns which server it has, and ends.
func (h *home) command() api.ServerInfo {
	h.t.Helper()
	c := h.connect()
	defer c.Close()
	info, err := c.Info(h.t.Context())
	must(h.t, err)
	return info
}

// serve runs `halley serve` in this process, and returns where it listens and
// how it ends.
func (h *home) serve(ctx context.Context) (app.Serving, <-chan error) {
	h.t.Helper()
	ready, ended := make(chan app.Serving, 1), make(chan error, 1)
	cfg := h.config()
	go func() {
		ended <- app.Serve(ctx, cfg, app.ServeOptions{Listen: "127.0.0.1:0", Version: "1", Ready: func(s app.Serving) { ready <- s }})
	}()
	select {
	case serving := <-ready:
		return serving, ended
	case err := <-ended:
		h.t.Fatalf("serve: %v", err)
		return app.Serving{}, nil
	}
}

func (h *home) kill(pid int) {
	process, err := os.FindProcess(pid)
	must(h.t, err)
	must(h.t, process.Kill())
}

// heldModel never answers its first request, and says "Done." to the others.
func heldModel() (script standin.Script, asked <-chan struct{}) {
	first := make(chan struct{})
	var once sync.Once
	return func(request *standin.Request) standin.Reply {
		held := false
		once.Do(func() { held = true })
		if held {
			close(first)
			<-request.Gone
		}
		return standin.Say("Done.")
	}, first
}

func answers() standin.Script { return standin.Steps(standin.Say("Done.")) }

func create(t *testing.T, c *client.Client, files ...task.Upload) string {
	t.Helper()
	id, err := c.Create(t.Context(), task.Spec{Goal: "Say done.", Files: files})
	must(t, err)
	return id
}

// followThrough follows a task to its rest, and calls upset once the stream is open.
func followThrough(t *testing.T, c *client.Client, id string, upset func()) error {
	t.Helper()
	var last int64
	return c.Follow(t.Context(), id, client.FollowOptions{UntilRest: true}, func(update task.Update) error {
		if last++; update.Event.Seq != last {
			t.Errorf("got event %d where %d was due", update.Event.Seq, last)
		}
		if _, err := update.Event.Decode(); err != nil {
			t.Error(err)
		}
		if last == 1 {
			upset()
		}
		return nil
	})
}

func wantDone(t *testing.T, c *client.Client, id string) {
	t.Helper()
	must(t, followThrough(t, c, id, func() {}))
	if result, err := c.Get(t.Context(), id); err != nil || result.Status != event.Done || result.Answer != "Done." {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
