package client_test

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"halley/internal/api"
	"halley/internal/client"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/task"
)

func upload(name, content string) task.Upload {
	return task.Upload{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

func TestFilesComeBackUnchanged(t *testing.T) {
	c := newHome(t, answers()).connect()
	var files []task.Upload
	want := map[string]string{}
	for name, content := range map[string]string{
		"empty": "", "2026/q1 sales.csv": "a,b\r\n1,2\r\n", "売上.txt": "\xef\xbb\xbf円", `50% "off"; a+b?#.txt`: "--\r\n--",
		".hidden": "\x00\xff", "large.bin": strings.Repeat("0123456789", 300_000),
	} {
		files, want["inputs/"+name] = append(files, upload(name, content)), content
	}
	id := create(t, c, files[1:]...)
	must(t, c.Send(t.Context(), id, task.Message{Text: "One more.", Files: files[:1]}))
	wantDone(t, c, id)

	listed, err := c.Files(t.Context(), id, "inputs")
	must(t, err)
	got := map[string]string{}
	for _, file := range listed {
		body, err := c.Download(t.Context(), id, file.Path)
		must(t, err)
		content, err := io.ReadAll(body)
		must(t, errors.Join(err, body.Close()))
		if got[file.Path] = string(content); file.Size != int64(len(content)) {
			t.Errorf("%s is listed with %d bytes", file.Path, file.Size)
		}
	}
	if !cmp.Equal(want, got) {
		t.Errorf("the files differ: %v", listed)
	}
}

func TestBadTaskIsRefusedAndLeavesNothing(t *testing.T) {
	c := newHome(t, answers()).connect()
	huge := filepath.Join(t.TempDir(), "huge")
	must(t, errors.Join(os.WriteFile(huge, nil, 0o600), os.Truncate(huge, api.MaxUploadBytes+1)))
	opening := func(path string) []task.Upload {
		return []task.Upload{upload("first", "fine"), {Name: "second", Open: func() (io.ReadCloser, error) { return os.Open(path) }}}
	}
	failing := task.Upload{Name: "torn", Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("bad sector")))), nil
	}}
	for words, spec := range map[string]task.Spec{
		"goal":           {Goal: " "},
		"not UTF-8":      {Goal: "caf\xe9"},
		"4 MiB":          {Goal: strings.Repeat("x", api.MaxJSONBytes)},
		"not valid JSON": {Goal: "Go.", Schema: []byte("{")},
		"NaN":            {Goal: "Go.", BudgetUSD: new(math.NaN())},
		"body.mode":      {Goal: "Go.", Mode: "reckless", Files: []task.Upload{upload("a", "")}},
		"no such file":   {Goal: "Go.", Files: opening(huge + ".missing")},
		"4 GiB":          {Goal: "Go.", Files: opening(huge)},
		"bad sector":     {Goal: "Go.", Files: []task.Upload{failing}},
		"10000 files":    {Goal: "Go.", Files: make([]task.Upload, api.MaxUploadFiles+1)},
	} {
		_, err := c.Create(t.Context(), spec)
		if _, typed := errors.AsType[*task.InputError](err); !typed {
			t.Errorf("%s: got %T", words, err)
		}
		wantError(t, err, words)
	}
	if tasks, err := c.List(t.Context(), 0); len(tasks) > 0 || err != nil {
		t.Errorf("got %v, %v", tasks, err)
	}
}

func TestErrorsKeepTheirTypes(t *testing.T) {
	h := newHome(t, answers())
	c := h.connect()
	_, get := c.Get(t.Context(), "no/such?task")
	_, settle := c.Settle(t.Context(), event.RequestSettled{ID: "nosuch", Decision: event.Approved})
	follow := c.Follow(t.Context(), "nosuch", client.FollowOptions{}, nil)
	for _, err := range []error{get, settle, follow, c.Cancel(t.Context(), "nosuch")} {
		if !errors.Is(err, task.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
	wantError(t, get, `"no/such?task"`)
	_, err := c.Create(t.Context(), task.Spec{Goal: "Go.", Model: "nobody/nothing"})
	if _, typed := errors.AsType[*config.Error](err); !typed {
		t.Errorf("a bad pin: %T: %v", err, err)
	}

	c.Close()
	h.settings = ""
	h.configure("")
	_, err = h.connect().Create(t.Context(), task.Spec{Goal: "Go."})
	if _, typed := errors.AsType[*router.NoModelError](err); !typed {
		t.Errorf("no model: %T: %v", err, err)
	}
}

func TestPauseResumeAndRemove(t *testing.T) {
	script, asked := heldModel()
	c := newHome(t, script).connect()
	id := create(t, c)
	<-asked
	must(t, c.Pause(t.Context(), id))
	must(t, followThrough(t, c, id, func() {}))
	if result, err := c.Get(t.Context(), id); err != nil || result.Status != event.Waiting {
		t.Fatalf("paused: %+v, %v", result, err)
	}
	must(t, c.Resume(t.Context(), id, event.TaskResumed{BudgetUSD: new(40.0)}))
	wantDone(t, c, id)
	if result, _ := c.Get(t.Context(), id); result.BudgetUSD != 40 {
		t.Errorf("budget %v", result.BudgetUSD)
	}
	must(t, c.Remove(t.Context(), id))
	if _, err := c.Get(t.Context(), id); !errors.Is(err, task.ErrNotFound) {
		t.Errorf("removed: %v", err)
	}
}
