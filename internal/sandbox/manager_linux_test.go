package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"halley/internal/config"
)

func (m *Manager) boxOf(task string) *box {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.boxes[task]
}

func TestCommandsSideBySideShareOneSandbox(t *testing.T) {
	m := newTestManager(t)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			var output strings.Builder
			process, err := m.Start(t.Context(), "task", Command{Script: fmt.Sprintf("touch /dev/shm/%d; seq %[1]d000 | wc -l; exit %[1]d", i), Output: &output})
			if err != nil {
				t.Error(err)
				return
			}
			if exit := process.Exit(); exit != (Exit{Status: i}) || output.String() != fmt.Sprintln(i*1000) {
				t.Errorf("command %d: %+v, %q", i, exit, output.String())
			}
		})
	}
	group.Wait()
	same(t, run(t, m, "task", "ls /dev/shm | wc -l"), "20")
}

func TestAnIdleSandboxEndsAndItsFilesStay(t *testing.T) {
	m := newTestManager(t)
	m.idleAfter = 0
	background := begin(t, m, "task", "touch a ~/b /tmp/c; chmod 0 /tmp ~ .; sleep 600 & echo", false)
	if exit := background.Exit(); !exit.Lingering || m.Busy() {
		t.Fatalf("%+v, busy: %v", exit, m.Busy())
	}
	b := m.boxOf("task")
	m.Release("task", false)
	<-b.gone
	<-background.Ended()
	same(t, run(t, m, "task", "ls a ~/b /tmp/c | wc -l"), "3")
}

func TestOnlyKeptProcessesOutliveTheTurn(t *testing.T) {
	m := newTestManager(t)
	m.idleAfter = 0
	kept := begin(t, m, "task", "setsid -f sleep 600 >/dev/null 2>&1; echo", true)
	kept.Exit()
	running := begin(t, m, "task", "echo; sleep 600", false)
	b := m.boxOf("task")

	m.Release("task", false)
	same(t, run(t, m, "task", "until [ $("+countSleepers+") = 2 ]; do :; done; echo both"), "both")
	m.Release("task", true)
	if <-running.Ended(); !running.Exit().Stopped || !m.Busy() {
		t.Errorf("%+v, busy: %v", running.Exit(), m.Busy())
	}
	same(t, run(t, m, "task", countSleepers), "1")

	m.Release("task", true)
	kept.Stop()
	if <-b.gone; m.Busy() {
		t.Error("busy with no sandbox")
	}
}

func TestAParkedTasksCommandsDoNotRunForEver(t *testing.T) {
	m := newTestManager(t)
	m.idleAfter, m.parkedLimit = 0, 0
	running := begin(t, m, "task", "echo; sleep 600", false)
	b := m.boxOf("task")
	m.Release("task", false)
	if <-b.gone; !running.Exit().Stopped {
		t.Errorf("%+v", running.Exit())
	}
}

func TestStopEndsAllOfOneCommandAndNoOther(t *testing.T) {
	m := newTestManager(t)
	other := begin(t, m, "task", "sleep 600 & echo", false)
	stubborn := begin(t, m, "task", "trap '' TERM; setsid -f sleep 600; env -i setsid -f sleep 600; (sleep 600 &); echo; sleep 600", false)
	stubborn.Stop()
	if exit := stubborn.Exit(); !exit.Stopped || exit.Status != 137 || isClosed(other.Ended()) {
		t.Errorf("%+v", exit)
	}
	same(t, run(t, m, "task", countSleepers), "1")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestACommandEndsWhenItsOutputIsRefused(t *testing.T) {
	process, err := newTestManager(t).Start(t.Context(), "task", Command{Script: "yes", Output: fullDisk{}})
	must(t, err)
	if exit := process.Exit(); !errors.Is(exit.Err, io.ErrShortWrite) {
		t.Errorf("%+v", exit)
	}
}

func TestASandboxThatDiesIsReplaced(t *testing.T) {
	m := newTestManager(t)
	running := begin(t, m, "task", "touch kept; echo; sleep 600", false)
	m.boxOf("task").guest.kill()
	if exit := running.Exit(); !errors.Is(exit.Err, errSandboxEnded) {
		t.Errorf("%+v", exit)
	}
	same(t, run(t, m, "task", "ls kept"), "kept")
}

func TestKillThenRemoveLeavesNothing(t *testing.T) {
	m := newTestManager(t)
	kept := begin(t, m, "task", "mkdir -p locked/in; chmod 0 locked; echo; while :; do : >$RANDOM; done", true)
	m.Kill("task")
	must(t, RemoveTask(m.cfg, "task"))
	if exists(m.cfg.Task("task").Root) || !kept.Exit().Stopped {
		t.Errorf("files or processes are left: %+v", kept.Exit())
	}
	must(t, m.Close())
	if _, err := m.Start(t.Context(), "task", Command{Script: "true"}); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

const hostVariable = "HALLEY_TEST_HOST_HOME"

// actAsHost plays a server whose binary an upgrade has removed. Its one command
// holds the pipe "alive" open.
func actAsHost(home string) {
	self, _ := os.Executable()
	os.Remove(self)
	command := Command{Script: "mkfifo alive; echo ready; sleep 600 >alive", Keep: true, Output: os.Stdout}
	process, err := NewManager(&config.Config{Home: home}).Start(context.Background(), "task", command)
	if err == nil {
		err = process.Exit().Err
	}
	fmt.Println(err)
	os.Exit(1)
}

func TestASandboxDiesWithHalley(t *testing.T) {
	cfg := &config.Config{Home: t.TempDir()}
	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	host := exec.Command(filepath.Join(t.TempDir(), "halley"))
	must(t, os.WriteFile(host.Path, binary, 0o700))
	host.Env = append(os.Environ(), hostVariable+"="+cfg.Home)
	output, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	defer host.Wait() //nolint:errcheck // It is killed.
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatal(line)
	}
	alive, err := os.Open(filepath.Join(cfg.Task("task").Workspace, "alive"))
	must(t, err)
	defer alive.Close()
	must(t, host.Process.Kill())
	if _, err := alive.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the end of the pipe", err)
	}
}

func BenchmarkStart(b *testing.B) {
	m := newTestManager(b)
	for b.Loop() {
		run(b, m, "task", "true")
		b.StopTimer()
		m.Kill("task")
		b.StartTimer()
	}
}

func TestFoldersThatAKillLeftHalfMadeCanBeWrittenIn(t *testing.T) {
	m := newTestManager(t)
	folders := m.cfg.Task("task")
	for _, folder := range []string{folders.Home, folders.Root + "/tmp", folders.Workspace + "/outputs", folders.Workspace + "/agents/a1"} {
		must(t, os.MkdirAll(folder, 0o755))
	}
	workspace, err := OpenWorkspace(m.cfg, "task")
	must(t, err)
	defer workspace.Close()
	_, err = workspace.WriteFile("agents/a1/report.md", strings.NewReader("x"))
	must(t, err)
	same(t, run(t, m, "task", "touch {.,~,/tmp,outputs,agents,agents/a1}/new && echo written"), "written")
}
