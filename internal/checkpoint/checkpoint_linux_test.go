package checkpoint_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"halley/internal/checkpoint"
	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/testkit/twousers"
)

func TestMain(m *testing.M) { os.Exit(twousers.Run(m)) }

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

// desk is the workspace of the task "a".
type desk struct {
	*config.Config
	forks int
}

func newDesk(t testing.TB) *desk {
	d := &desk{Config: &config.Config{Home: t.TempDir()}}
	t.Cleanup(func() { ok(sandbox.RemoveFolder(d.Home)) })
	ok(must(sandbox.OpenWorkspace(d.Config, "a")).Close())
	return d
}

func (d *desk) path(name string) string { return filepath.Join(d.Task("a").Workspace, name) }

func (d *desk) write(name, content string) {
	ok(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	ok(os.WriteFile(d.path(name), []byte(content), 0o644))
}

func (d *desk) take(previous string) string { return must(checkpoint.Take(d.Config, "a", previous)) }

func (d *desk) blobBytes() (total int64) {
	files, _ := os.ReadDir(d.Task("a").Blobs)
	for _, file := range files {
		total += must(file.Info()).Size()
	}
	return total
}

func (d *desk) listing(task string) map[string]string {
	top, all := d.Task(task).Workspace, map[string]string{}
	ok(filepath.Walk(top, func(name string, info fs.FileInfo, err error) error {
		switch key := strings.TrimPrefix(name, top); {
		case err != nil:
		case info.IsDir():
			all[key] = info.Mode().String()
		case info.Mode().IsRegular():
			all[key] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(must(os.ReadFile(name))))
		case info.Mode().Type() == fs.ModeSymlink:
			all[key] = "-> " + must(os.Readlink(name))
		}
		return err
	}))
	return all
}

func (d *desk) wantRestored(t *testing.T, name string, want map[string]string) (fork string) {
	t.Helper()
	d.forks++
	fork = fmt.Sprint("fork", d.forks)
	ok(checkpoint.Restore(d.Config, "a", fork, name))
	if got := d.listing(fork); !maps.Equal(got, want) {
		t.Errorf("restored\n%q, want\n%q", got, want)
	}
	return fork
}

func TestAnEmptyWorkspaceStoresNothing(t *testing.T) {
	d := newDesk(t)
	if name := d.take("") + must(checkpoint.Take(d.Config, "unmade", "")); name != "" {
		t.Errorf("the name is %q", name)
	}
	if _, err := os.Stat(d.Task("a").Blobs); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder of blobs: %v", err)
	}
	image := must(store.Blobs(d.Task("a").Blobs).Put([]byte("an image")))
	if fork := d.wantRestored(t, "", d.listing("a")); !store.Blobs(d.Task(fork).Blobs).Has(image) {
		t.Error("the fork lacks its source's blob")
	}
}

func TestAllKindsOfEntryComeBack(t *testing.T) {
	d, outside := newDesk(t), filepath.Join(t.TempDir(), "private")
	ok(os.WriteFile(outside, []byte("of the host"), 0o600))
	for _, name := range []string{"a/b", "a.txt", "a-", "new\nline", "latin-\xe9", "locked/in/file", "outputs/run.sh"} {
		d.write(name, "{\"content\":\n"+name)
	}
	d.write("empty", "")
	d.write("large", strings.Repeat("0123456789", 300_000))
	ok(errors.Join(os.Mkdir(d.path("bare"), 0o750), os.Chmod(d.path("outputs/run.sh"), 0o755), os.Chmod(d.path("locked/in"), 0o555), os.Chmod(d.path("locked"), 0o555)))
	ok(errors.Join(os.Symlink(outside, d.path("out")), os.Symlink("nowhere", d.path("a/dangling")), os.Symlink("/", d.path("top")), syscall.Mkfifo(d.path("pipe"), 0o600)))
	name := d.take("")
	fork := d.wantRestored(t, name, d.listing("a"))

	owner := func(name string) uint32 { return must(os.Lstat(name)).Sys().(*syscall.Stat_t).Uid }
	for name := range d.listing(fork) {
		if got, want := owner(d.Task(fork).Workspace+name), owner(d.path(".")); got != want {
			t.Errorf("%q belongs to %d, and commands run as %d", name, got, want)
		}
	}
	if strings.Contains(string(must(store.Blobs(d.Task("a").Blobs).Get(name))), "of the host") {
		t.Error("a link was followed")
	}
	content, size, err := checkpoint.OpenFile(d.Config, "a", name, "a/b")
	ok(err)
	defer content.Close()
	if got := string(must(io.ReadAll(content))); got != "{\"content\":\na/b" || size != int64(len(got)) {
		t.Errorf("a/b has %d bytes: %q", size, got)
	}
	if _, _, err := checkpoint.OpenFile(d.Config, "a", name, "out"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a link: %v", err)
	}
}

func TestEachCheckpointAddsOnlyWhatChanged(t *testing.T) {
	d := newDesk(t)
	d.write("a/small", strings.Repeat("s", 500_000))
	d.write("a.txt", strings.Repeat("t", 500_000))
	d.write("large", strings.Repeat("l", 2_000_000))
	d.write("note", "one")
	d.write("z", "last")
	written := must(os.Stat(d.path("note"))).ModTime()
	name := d.take("")
	states, stored := map[string]map[string]string{name: d.listing("a")}, d.blobBytes()
	for _, change := range []func(){
		func() { d.write("note", "two"); ok(os.Chtimes(d.path("note"), written, written)) },
		func() { ok(os.Rename(d.path("large"), d.path("moved"))) },
		func() { ok(os.Chtimes(d.path("a.txt"), time.Time{}, time.Unix(1e9, 0))) },
		func() { ok(os.Remove(d.path("z"))) },
		func() { ok(os.Remove(d.path("note"))); d.write("note/file", "now a folder") },
		func() { d.write("a/zebra", "between a/small and a.txt") },
	} {
		change()
		name = d.take(name)
		states[name] = d.listing("a")
	}
	if added := d.blobBytes() - stored; added > 20_000 || len(states) != 7 {
		t.Errorf("%d checkpoints added %d bytes", len(states)-1, added)
	}
	for name, want := range states {
		d.wantRestored(t, name, want)
	}
	d.wantRestored(t, d.take("no such blob"), states[name])
}

func TestDamageIsFound(t *testing.T) {
	d := newDesk(t)
	d.write("file", "the figures")
	name := d.take("")
	blob := filepath.Join(d.Task("a").Blobs, name)
	whole := string(must(os.ReadFile(blob)))
	for i, broken := range []string{strings.Replace(whole, "figures", "fingers", 1), whole[:len(whole)-5], ""} {
		ok(os.WriteFile(blob, []byte(broken), 0o600))
		if err := checkpoint.Restore(d.Config, "a", fmt.Sprint("b", i), name); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestLargeFilesAreStreamedUpToTheLimit(t *testing.T) {
	d := newDesk(t)
	d.write("holes", "")
	ok(os.Truncate(d.path("holes"), 1<<40))
	if _, err := checkpoint.Take(d.Config, "a", ""); err == nil || !strings.Contains(err.Error(), "storage.task_limit") || d.blobBytes() > 0 {
		t.Errorf("a terabyte: %v, and %d bytes are stored", err, d.blobBytes())
	}
	ok(os.Truncate(d.path("holes"), 32<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	ok(checkpoint.Restore(d.Config, "a", "b", d.take("")))
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
}

func BenchmarkADozenNewFiles(b *testing.B) {
	d := newDesk(b)
	for round := 0; b.Loop(); round++ {
		b.StopTimer()
		for i := range 12 {
			d.write(fmt.Sprint("outputs/", i), strings.Repeat(fmt.Sprintf("%8d", round), 500))
		}
		b.StartTimer()
		d.take("")
	}
}
