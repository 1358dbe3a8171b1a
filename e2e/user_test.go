package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/rig"
	"halley/internal/testkit/standin"
)

const (
	labKey = "lab-key-7c1f09d2e5"
	// patience only keeps a fault from hanging the tests.
	patience   = time.Minute
	wideWindow = 200_000
)

var formats = []llm.API{llm.Anthropic, llm.OpenAIChat, llm.OpenAIResponses, llm.Gemini}

// user has an installation of their own.
type user struct {
	*rig.Rig
	t *testing.T
}

// newUser makes the test parallel, since it shares nothing.
func newUser(t *testing.T) *user {
	t.Parallel()
	listSources()
	// The name of t.TempDir can be too long for a socket.
	root, err := os.MkdirTemp("", "e2e-")
	must(t, err)
	installation, err := rig.New(binary, root)
	must(t, err)
	installation.Env = append(installation.Env, "LAB_KEY="+labKey)
	t.Cleanup(func() {
		if err := installation.Stop(); err != nil {
			t.Error(err)
		}
		if log, _ := os.ReadFile(filepath.Join(installation.Home, "server.log")); t.Failed() {
			t.Logf("server.log:\n%s", log)
		}
		if err := os.RemoveAll(root); err != nil {
			t.Error(err)
		}
	})
	return &user{installation, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// vendor starts a stand-in, and fails the test if it has to refuse a request.
func (u *user) vendor(api llm.API, options standin.Options, script standin.Script) *standin.Server {
	options.Key = labKey
	server := standin.Start(u.t, api, options, script)
	u.t.Cleanup(func() {
		for _, refusal := range server.Refusals() {
			u.t.Errorf("the %s stand-in refused a request: %v", api, refusal)
		}
	})
	return server
}

// useModel gives every role to lab/large on a new stand-in.
func (u *user) useModel(api llm.API, script standin.Script, settings ...string) *standin.Server {
	server := u.vendor(api, standin.Options{}, script)
	u.useServer(server, wideWindow, settings...)
	return server
}

func (u *user) useServer(server *standin.Server, window int, settings ...string) {
	u.configure(rig.Provider("lab", server, window), "[roles]", `default = "lab/large"`, strings.Join(settings, "\n"))
}

func (u *user) configure(lines ...string) { must(u.t, u.Configure(strings.Join(lines, "\n")+"\n")) }

func (u *user) save(name, content string) {
	must(u.t, os.WriteFile(filepath.Join(u.Work, name), []byte(content), 0o600))
}

func (u *user) wantFile(name, want string) {
	u.t.Helper()
	if got, err := os.ReadFile(filepath.Join(u.Work, name)); err != nil || string(got) != want {
		u.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// command is one run of the binary.
type command struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (u *user) command(arguments ...string) *command {
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	u.t.Cleanup(cancel)
	c := &command{Cmd: u.Command(ctx, arguments...), t: u.t}
	c.Stdout, c.Stderr, c.WaitDelay = &c.stdout, &c.stderr, time.Second
	return c
}

func (u *user) start(arguments ...string) *command {
	c := u.command(arguments...)
	must(u.t, c.Start())
	return c
}

// run runs a command that must end with the status.
func (u *user) run(status int, arguments ...string) *command {
	u.t.Helper()
	return u.command(arguments...).ends(status)
}

// ends waits for the command, which it starts if need be.
func (c *command) ends(status int) *command {
	c.t.Helper()
	if c.Process == nil {
		must(c.t, c.Start())
	}
	_ = c.Wait()
	if got := c.ProcessState.ExitCode(); got != status || strings.Contains(c.stderr.String(), "goroutine ") {
		c.t.Fatalf("want status %d and no stack trace, got %d from %s", status, got, c)
	}
	return c
}

func (c *command) String() string {
	output := c.stdout.String()
	return fmt.Sprintf("%q\nstandard output ends: %s\nstandard error: %s", c.Args[1:], output[max(0, len(output)-3000):], &c.stderr)
}

// result is the last line of --json, spelt out here so that a renamed field fails.
type result struct {
	Type, Task, Status, Answer, Reason string
	Files                              []string
	Sources                            []struct {
		ID         int
		URL, Title string
	}
	Requests []struct{ ID, Kind, Summary string }
	Agents   []struct{ Kind, Model, Status string }
	CostUSD  float64 `json:"cost_usd"`
}

type logLine struct {
	Seq               int64
	Time              time.Time
	Task, Agent, Type string
	Data              json.RawMessage
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func (c *command) lines() []string { return strings.Split(strings.TrimSpace(c.stdout.String()), "\n") }

func (c *command) result() result {
	c.t.Helper()
	lines := c.lines()
	return decode[result](c.t, lines[len(lines)-1])
}

func (c *command) events() (events []logLine) {
	c.t.Helper()
	lines := c.lines()
	for _, line := range lines[:len(lines)-1] {
		events = append(events, decode[logLine](c.t, line))
	}
	return events
}

func (c *command) logged(eventType string) bool {
	return slices.ContainsFunc(c.events(), func(event logLine) bool { return event.Type == eventType })
}

func (u *user) tasks() []result {
	u.t.Helper()
	return decode[[]result](u.t, u.run(0, "tasks", "--json").stdout.String())
}

func (u *user) show(task string) result {
	u.t.Helper()
	return decode[result](u.t, u.run(0, "show", task, "--json").stdout.String())
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.3000s", what, part, text)
		}
	}
}

func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func await[T any](t *testing.T, what string, signal <-chan T) T {
	t.Helper()
	select {
	case value := <-signal:
		return value
	case <-time.After(patience):
		t.Fatalf("waited in vain for %s", what)
		panic("unreachable")
	}
}

// eventually is for what another process does without telling anyone.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func provider(name string, server *standin.Server) string {
	return rig.Provider(name, server, wideWindow)
}
