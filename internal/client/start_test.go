package client_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"halley/internal/app/instance"
	"halley/internal/client"
	"halley/internal/config"
)

func TestCommandStartsAPrivateServerAndStopEndsIt(t *testing.T) {
	h := newHome(t, answers())
	if _, running, err := client.Running(t.Context(), h.config()); running || err != nil {
		t.Fatalf("before: %v, %v", running, err)
	}
	first := h.command()
	if !first.Background || first.Address != "" || first.PID == os.Getpid() || h.command().PID != first.PID {
		t.Errorf("got %+v", first)
	}
	socket := instance.Of(h.config()).Socket()
	for path, want := range map[string]os.FileMode{socket: 0o600, filepath.Dir(socket): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
	for _, want := range []bool{true, false} {
		if wasRunning, err := client.Stop(t.Context(), h.config()); wasRunning != want || err != nil {
			t.Errorf("Stop: %v, %v, want %v", wasRunning, err, want)
		}
	}
	if _, err := os.Stat(socket); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket is left: %v", err)
	}
}

func TestRacingCommandsGetOneServer(t *testing.T) {
	h := newHome(t, answers())
	race := func() int {
		pids := make([]int, 8)
		var commands sync.WaitGroup
		for i := range pids {
			commands.Go(func() { pids[i] = h.command().PID })
		}
		commands.Wait()
		for _, pid := range pids {
			if pid != pids[0] || len(h.notices) > 0 {
				t.Fatalf("servers %v, notices %q", pids, h.notices)
			}
		}
		return pids[0]
	}
	first := race()
	h.env["LAB_KEY"] = "second-key"
	if race() == first {
		t.Error("the server with the old key stayed")
	}
}

func TestKilledServerLeavesNothingInTheWay(t *testing.T) {
	h := newHome(t, answers())
	first := h.command().PID
	h.kill(first)
	if h.command().PID == first {
		t.Error("the dead server answered")
	}
}

func TestHomeWithALongOddPath(t *testing.T) {
	h := newHomeIn(t, filepath.Join(t.TempDir(), strings.Repeat("déjà vu #1 ", 15), "home"), answers())
	if first := h.command(); h.command().PID != first.PID {
		t.Error("the second command did not find the first one's server")
	}
	if info, err := os.Stat(instance.Of(h.config()).Socket()); err != nil || info.Mode().Type() != os.ModeSocket {
		t.Errorf("no socket in the home: %v", err)
	}
}

func TestIdleServerIsReplacedWhenTheCommandDiffers(t *testing.T) {
	h := newHome(t, answers())
	for _, c := range []struct {
		name     string
		change   func()
		replaced bool
	}{
		{"an unrelated variable", func() { h.env["EDITOR"] = "ed" }, false},
		{"the file saved again", func() { h.configure("") }, false},
		{"a key", func() { h.env["LAB_KEY"] = "second-key" }, true},
		{"a setting", func() { h.configure("[budget]\ntask = 2.0\n") }, true},
		{"a setting's variable", func() { h.env["NO_PROXY"] = "127.0.0.1" }, true},
		{"the version", func() { h.env["TEST_VERSION"] = "2" }, true},
	} {
		before := h.command().PID
		c.change()
		if replaced := h.command().PID != before; replaced != c.replaced || len(h.notices) > 0 {
			t.Errorf("%s: replaced %v, notices %q", c.name, replaced, h.notices)
		}
	}
}

func TestServerWithAnotherClientStays(t *testing.T) {
	h := newHome(t, answers())
	h.connect()
	before := h.command().PID
	h.env["TEST_VERSION"] = "2"
	if h.command().PID != before || len(h.notices) != 1 || !strings.Contains(h.notices[0], "another build") {
		t.Errorf("notices %q", h.notices)
	}
}

func TestServerWithWorkStays(t *testing.T) {
	script, asked := heldModel()
	h := newHome(t, script)
	c := h.connect()
	create(t, c)
	<-asked
	c.Close()
	before := h.command()
	h.env["LAB_KEY"] = "second-key"
	if !before.Busy || h.command().PID != before.PID || len(h.notices) != 1 || !strings.Contains(h.notices[0], "other keys") {
		t.Errorf("server %+v, notices %q", before, h.notices)
	}
}

func TestServerThatCannotOpenItsStoreSaysWhy(t *testing.T) {
	h := newHome(t, answers())
	// A folder of this test's own holds no PostgreSQL socket.
	h.configure("[store]\nurl = \"postgres:///halley?host=" + t.TempDir() + "\"\n")
	_, err := client.Connect(t.Context(), h.config(), h.options())
	wantError(t, err, "PostgreSQL", "store.url")
	h.configure("")
	h.command()
}

func TestServerThatDiesAtOnceGivesOneLine(t *testing.T) {
	h := newHome(t, answers())
	for name, c := range map[string]struct{ script, want string }{
		"crash":   {"#!/bin/sh\nprintf 'panic: no luck\\n\\ngoroutine 1\\n' >&2; exit 2", "(panic: no luck)"},
		"silence": {"#!/bin/sh\necho chatter; exit 7", "(exit status 7)"},
		"missing": {"", "Cannot start"},
	} {
		options := h.options()
		options.Executable = filepath.Join(t.TempDir(), name)
		if c.script != "" {
			writeProgram(t, options.Executable, c.script)
		}
		_, err := client.Connect(t.Context(), h.config(), options)
		if wantError(t, err, c.want); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: more than a line: %v", name, err)
		}
	}
}

// writeProgram keeps other tests from forking meanwhile. A child that had the
// file open for writing would make it impossible to run.
func writeProgram(t *testing.T, path, script string) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, []byte(script), 0o700))
}

func TestUnusableHomeIsABadSetting(t *testing.T) {
	h := newHome(t, answers())
	must(t, os.WriteFile(filepath.Join(h.folder, "run"), nil, 0o600))
	_, err := client.Connect(t.Context(), h.config(), h.options())
	if _, typed := errors.AsType[*config.Error](err); !typed {
		t.Errorf("got %T", err)
	}
	wantError(t, err, "HALLEY_HOME")
}
