package e2e

import (
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// wantMessage checks that a command printed no result, and said each part, the first only once.
func (c *command) wantMessage(parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if c.stdout.Len() > 0 || !strings.Contains(c.stderr.String(), part) {
			c.t.Errorf("want no result and a message with %q from %s", part, c)
		}
	}
	said := map[string]bool{}
	for line := range strings.Lines(c.stderr.String()) {
		if said[line] && strings.Contains(line, parts[0]) {
			c.t.Errorf("the message is repeated by %s", c)
		}
		said[line] = true
	}
}

func TestBadUsageStartsNoTask(t *testing.T) {
	u := newUser(t)
	u.useModel(llm.OpenAIChat, standin.Steps(say("Hello.")))
	for want, arguments := range map[string][]string{
		"missing.csv": {"run", "Go.", "--file", "missing.csv"},
		"--colour":    {"run", "Go.", "--colour"},
		"read-only":   {"run", "Go.", "--mode", "wild"},
		"budget":      {"run", "Go.", "--budget", "-1"},
		"nowhere":     {"run", "Go.", "--model", "nowhere/large"},
		"goal":        {"run", " "},
		"launch":      {"launch"},
	} {
		u.run(2, arguments...).wantMessage(want)
	}
	wantEqual(t, "tasks", len(u.tasks()), 0)
}

func TestABadSettingNamesItsLine(t *testing.T) {
	u := newUser(t)
	for want, settings := range map[string]string{
		"moed":     "[network]\n\nmoed = \"off\"",
		"closed":   "[network]\n\nmode = \"closed\"",
		"lab/tiny": "[roles]\n\ndefault = \"lab/tiny\"",
	} {
		u.configure(settings)
		run := u.run(2, "run", "Go.")
		run.wantMessage(want, "config.toml")
		if message := run.stderr.String(); !strings.Contains(message, "line 3") && !strings.Contains(message, "config.toml:3") {
			t.Errorf("no line is named by %s", run)
		}
	}
}

func TestNoModelAtAll(t *testing.T) {
	newUser(t).run(2, "run", "Go.").wantMessage("ANTHROPIC_API_KEY", "halley setup")
}

func TestARejectedKey(t *testing.T) {
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			server := standin.Start(t, api, standin.Options{Key: "the-right-key"}, standin.Steps(say("Hello.")))
			u.useServer(server, wideWindow)
			u.run(1, "run", "Greet me.").wantMessage("LAB_KEY")
			wantEqual(t, "tries", len(server.Refusals()), 1)

			u.Env = append(u.Env, "LAB_KEY=the-right-key")
			wantEqual(t, "the answer with the key mended", u.run(0, "resume", u.tasks()[0].Task).stdout.String(), "Hello.\n")
		})
	}
}

func TestAKeyThatAVendorEchoesIsNotShown(t *testing.T) {
	u := newUser(t)
	u.useModel(llm.OpenAIChat, standin.Steps(standin.Fail(http.StatusUnauthorized, "Incorrect API key provided: "+labKey)))
	if run := u.run(1, "run", "Go.", "--json"); strings.Contains(run.stdout.String()+run.stderr.String(), labKey) {
		t.Errorf("the key is shown by %s", run)
	}
}

func TestAnUnreachableModel(t *testing.T) {
	u := newUser(t)
	// The near end of a connection holds a port on which nothing can listen.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	connection, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer connection.Close()
	address := connection.LocalAddr().String()

	u.useServer(&standin.Server{API: llm.OpenAIChat, URL: "http://" + address + "/v1"}, wideWindow)
	u.run(1, "run", "Go.").wantMessage(address)
	wantEqual(t, "the status", u.tasks()[0].Status, "failed")
}

func TestAnUnknownModel(t *testing.T) {
	u := newUser(t)
	u.useServer(standin.Start(t, llm.Anthropic, standin.Options{Models: []string{"other"}}, nil), wideWindow)
	u.run(1, "run", "Go.").wantMessage("lab/large", "halley models")
}

func TestAMachineThatCannotIsolateRunsNoCommand(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.OpenAIChat, standin.Steps(bash("touch outputs/ran"), write("outputs/note.txt", "No commands."), say("I could only write.")))
	bubblewrap, err := exec.LookPath("bwrap")
	must(t, err)
	run := u.command("run", "Go.", "--json")
	// Inside this, the kernel refuses a further user namespace.
	run.Path = bubblewrap
	run.Args = append([]string{"bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--uid", "1000"}, run.Args...)
	got := run.ends(4).result()
	wantEqual(t, "files", got.Files, []string{"note.txt"})
	wantText(t, "the reason", got.Reason, "cannot isolate")
	wantText(t, "the command's result", server.Requests()[1].Last().All(), "cannot isolate")
}
