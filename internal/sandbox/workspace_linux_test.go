package sandbox

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTheHostNeverFollowsACommandsLinkOut(t *testing.T) {
	m := newTestManager(t)
	secret := filepath.Join(m.cfg.Home, "secret")
	must(t, os.WriteFile(secret, []byte("private"), 0o644))
	run(t, m, "task", "cd outputs; ln -s "+secret+" x; ln -s ../../../../secret y; ln -s ../../../.. up; mkfifo pipe; mkdir sub; echo >sub/real")
	files, err := OpenWorkspace(m.cfg, "task")
	must(t, err)
	defer files.Close()

	for _, name := range []string{"outputs/x", "outputs/y", "outputs/up/secret", "outputs/pipe"} {
		if file, err := files.Open(name); err == nil {
			file.Close()
			t.Errorf("opened %s", name)
		}
	}
	listed, err := files.Files("outputs")
	must(t, err)
	same(t, strings.Join(listed, " "), "sub/real")

	_, err = files.WriteFile("outputs/x", strings.NewReader("new"))
	must(t, err)
	if _, err := files.WriteFile("outputs/up/secret", strings.NewReader("new")); err == nil {
		t.Error("wrote through a link to a folder of the host")
	}
	content, err := os.ReadFile(secret)
	must(t, err)
	same(t, string(content), "private")
}

func TestAWriteThatFailsLeavesTheOldFile(t *testing.T) {
	m := newTestManager(t)
	run(t, m, "task", "echo old >outputs/a")
	files, err := OpenWorkspace(m.cfg, "task")
	must(t, err)
	defer files.Close()
	_, err = files.WriteFile("outputs/a", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
	same(t, run(t, m, "task", "ls -A outputs; cat outputs/a"), "a\nold")
}

func TestAWalkStopsAtItsDepth(t *testing.T) {
	m := newTestManager(t)
	run(t, m, "task", "cd outputs; mkdir -p "+strings.Repeat("d/", 300)+"; for i in {1..300}; do cd d; : >f; done")
	files, err := OpenWorkspace(m.cfg, "task")
	must(t, err)
	defer files.Close()
	if listed, err := files.Files("outputs"); err != nil || len(listed) != maxDepth {
		t.Errorf("%d files, %v", len(listed), err)
	}
}

func TestATaskIDIsNoPath(t *testing.T) {
	cfg := newTestManager(t).cfg
	for _, task := range []string{"", ".", "..", "a/b", "/a"} {
		if _, err := OpenWorkspace(cfg, task); err == nil || RemoveTask(cfg, task) == nil {
			t.Errorf("%q was taken for a task", task)
		}
	}
}
