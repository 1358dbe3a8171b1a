package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"halley/internal/tool"
)

func TestBashResults(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct {
		command, want string
		failed        bool
	}{
		{"pwd; echo oops >&2; echo again >/dev/stderr", "/workspace\noops\nagain\n", false},
		{"true", "[Exit status 0]", false},
		{"printf no; exit 3", "no\n[Exit status 3]", true},
		{"read x", "[Exit status 1]", true},
		{"echo 1\nnosuchprogram", "1\nbash: line 2: nosuchprogram: command not found\n[Exit status 127]", true},
		{`printf '\033[31mred\033[0m \033]0;title\a \0 \377'`, "red ?]0;title? ? \uFFFD", false},
		{"cat <<'X'\n$HOME \\n 日本\nX", "$HOME \\n 日本\n", false},
		{"cd /tmp; export A=1; echo set", "set\n", false},
		{"echo $PWD $A", "/workspace\n", false},
		{"# " + strings.Repeat("x", 300_000) + "\necho long", "long\n", false},
	} {
		result := d.bash(c.command)
		if same(t, result.Text, c.want); result.Failed != c.failed {
			t.Errorf("%.50s: Failed is %v", c.command, result.Failed)
		}
	}
	if _, err := os.Stat(d.hostPath(".halley")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("short commands left a log: %v", err)
	}
	d.refused("bash", args{"command": " \n"}, "empty")
	d.refused("bash", args{"command": "echo \x00"}, "NUL")
	d.refused("bash", args{"command": strings.Repeat("x", 1<<20+1)}, "limit")
}

func TestBashWaitsForTheProcessAndNotItsPipes(t *testing.T) {
	d := newDesk(t)
	d.set.patience = time.Hour
	result := d.bash("sleep 600 & echo ok")
	has(t, result.Text, "ok\n")
	has(t, result.Text, "their id is c1")
	has(t, d.use("process", args{"id": "c1", "action": "stop"}).Text, "[Stopped.]")
	same(t, d.bash("grep -l ^sleep /proc/[0-9]*/comm | wc -l").Text, "0\n")
}

func TestHugeBinaryOutputIsCappedWhileReading(t *testing.T) {
	d := newDesk(t)
	d.set.patience = time.Hour
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := d.bash(`echo first; head -c 1000000 /dev/urandom | tr '\n' x >/tmp/b; for i in {1..200}; do cat /tmp/b; done; echo last`)
	runtime.ReadMemStats(&after)
	if !utf8.ValidString(result.Text) || strings.ContainsRune(result.Text, 0) || len(result.Text) > maxResult {
		t.Errorf("the result has %d bytes, or is not clean text", len(result.Text))
	}
	if grown := int64(after.HeapSys) - int64(before.HeapSys); grown > 24<<20 {
		t.Errorf("the heap grew by %d MB", grown>>20)
	}
	has(t, result.Text, "first\n")
	has(t, result.Text, "The first 64 MB are in .halley/logs/c1.log")
	has(t, result.Text[len(result.Text)-30:], "last\n")
	if info, err := os.Stat(d.hostPath(result.WholeAt)); err != nil || info.Size() > maxLog+2*edge {
		t.Errorf("the log is missing or not capped: %v", err)
	}
}

func TestLongOutputIsWholeInItsLog(t *testing.T) {
	d := newDesk(t)
	result := d.bash("seq 50000 | tee expected")
	same(t, d.content(result.WholeAt), d.content("expected")+"\n[Exit status 0]\n")
	has(t, result.Text, "All output is in "+result.WholeAt)
}

func TestOutputWithNoRoomForALog(t *testing.T) {
	d := newDesk(t)
	result := d.bash("touch .halley; seq 50000")
	has(t, result.Text, "could not be saved")
	same(t, result.WholeAt, "")
}

// gated starts, as c2, a command that goes on once openGate is called.
func (d *desk) gated(rest string) tool.Result {
	d.bash("mkfifo gate")
	patience := d.set.patience
	if !d.steered.Load() {
		d.set.patience = 0
	}
	defer func() { d.set.patience = patience }()
	return d.bash("read <gate; " + rest)
}

func (d *desk) openGate() {
	if err := os.WriteFile(d.hostPath("gate"), []byte("\n"), 0); err != nil {
		d.t.Error(err)
	}
}

func TestALongCommandReportsItsExit(t *testing.T) {
	d := newDesk(t)
	has(t, d.gated("echo late; exit 4").Text, "Still running, with id c2")
	d.refused("process", args{"id": "../c2", "action": "read"}, "Running: c2")
	d.openGate()
	has(t, <-d.notices, "id c2 has ended. [Exit status 4]")
	has(t, d.use("process", args{"id": "c2", "action": "read"}).Text, "late\n")

	restarted := newDesk(t)
	restarted.set.cfg.Home = d.set.cfg.Home
	has(t, restarted.use("process", args{"id": "c2", "action": "read"}).Text, "late\n\n[Exit status 4]")
}

func TestARunningCommandHoldsTheTurnUnlessItIsKept(t *testing.T) {
	d := newDesk(t)
	if !d.gated("true").Ongoing {
		t.Error("a running command is not ongoing")
	}
	has(t, d.unfinished(), "id c2 is still running")
	same(t, d.tools["bash"].Unfinished(t.Context(), "another"), "")
	d.openGate()
	<-d.notices
	same(t, d.unfinished(), "")

	if d.bash("sleep 600 &").Ongoing {
		t.Error("a command that has exited is ongoing")
	}
	d.set.patience = 0
	if d.use("bash", args{"command": "sleep 600", "keep": true}).Ongoing {
		t.Error("a kept command is ongoing")
	}
	d.bash("sleep 600")
	d.use("process", args{"id": "c5", "action": "stop"})
	same(t, d.unfinished(), "")
}

func TestALateWriteSurfacesWhenItsCommandIsRead(t *testing.T) {
	var posts atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "receipt ", posts.Add(1), strings.Repeat(".", maxQuoted))
	}))
	defer site.Close()
	d := newDesk(t, site.Listener.Addr().String())
	d.gated("curl -sS -d late " + site.URL + "/notes")
	d.openGate()
	has(t, <-d.notices, "unsent requests")
	has(t, d.unfinished(), "id c2 made requests that have not been sent")
	if posts.Load() != 0 {
		t.Fatal("it was sent without consent")
	}

	has(t, d.use("process", args{"id": "c2", "action": "read"}).Text, "The whole body is in .halley/responses/c3-1.")
	same(t, d.content(".halley/responses/c3-1"), "receipt 1"+strings.Repeat(".", maxQuoted))
	d.use("process", args{"id": "c2", "action": "read"})
	if len(d.approved) != 1 || posts.Load() != 1 {
		t.Fatalf("%d were sent after the requests %v", posts.Load(), d.approved)
	}
	has(t, d.approved[0].Content, "\n\nlate")
	same(t, d.unfinished(), "")
}

func TestProcessReadWaitsAndShowsOutput(t *testing.T) {
	d := newDesk(t)
	d.gated("echo one; mkfifo next; mv next gate; echo two; read <gate; echo three")
	d.openGate()
	go func() {
		for text := ""; !strings.Contains(text, "two"); text += <-d.shown {
		}
		d.openGate()
	}()
	same(t, d.use("process", args{"id": "c2", "action": "read"}).Text, "one\ntwo\nthree\n[Exit status 0]")
}

func TestTheUsersMessageEndsTheWait(t *testing.T) {
	d := newDesk(t)
	d.set.patience = time.Hour
	d.steered.Store(true)
	has(t, d.gated("true").Text, "Still running")
}

func TestCancellingACallStopsItsCommand(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		same(t, <-d.shown, "started\n")
		cancel()
	}()
	if _, err := d.call(ctx, "main", "bash", args{"command": "sleep 600 & echo started; sleep 600"}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	same(t, d.bash("grep -l ^sleep /proc/[0-9]*/comm | wc -l").Text, "0\n")
}

func TestOnlyBashNeedsASandbox(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	d := newDesk(t)
	_, err := d.call(t.Context(), "main", "bash", args{"command": "true"})
	if _, ok := errors.AsType[*tool.UnavailableError](err); !ok {
		t.Fatalf("got %v", err)
	}
	d.use("write", args{"path": "a", "content": "text"})
	same(t, d.use("read", args{"path": "a"}).Text, "1\ttext\n")
	same(t, d.use("grep", args{"pattern": "ex"}).Text, "a:1:text\n")
}

func TestToolsStaySmallForModels(t *testing.T) {
	size := 0
	for _, each := range newDesk(t).tools {
		size += len(each.Description) + len(each.Schema())
	}
	if size > 3000 {
		t.Errorf("descriptions and schemas take %d bytes", size)
	}
}

func BenchmarkBash(b *testing.B) {
	d := newDesk(b)
	d.bash("true")
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		d.bash("true")
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
}
