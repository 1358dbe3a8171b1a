package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"halley/internal/backup"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/testkit/pgtest"
	"halley/internal/tool"
)

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

type home struct {
	*config.Config
	t *testing.T
}

func newHome(t *testing.T, url string) home {
	return home{&config.Config{Home: t.TempDir(), Store: config.Store{URL: url}}, t}
}

func (h home) with(use func(*store.Store)) {
	db := must(store.Open(h.t.Context(), h.Config))
	defer db.Close()
	use(db)
}

func (h home) write(name, content string) {
	ok(os.MkdirAll(filepath.Dir(filepath.Join(h.Home, name)), 0o700))
	ok(os.WriteFile(filepath.Join(h.Home, name), []byte(content), 0o600))
}

func (h home) want(name, content string) {
	h.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(h.Home, name)); string(got) != content {
		h.t.Errorf("%s holds %q, want %q", name, got, content)
	}
}

// addTask stores a task that has ended, with a log of those texts.
func (h home) addTask(db *store.Store, id string, texts ...string) {
	ctx := h.t.Context()
	ok(db.Write(ctx, func(tx store.Tx) error { return tx.CreateTask(ctx, id, "ada", "Say \"é\" <b>", "") }))
	batch := store.Batch{Release: &store.Release{Status: event.Done}, Charges: []store.Charge{{ID: "c", Amount: 1<<53 + 1, Settled: true}}}
	for _, text := range texts {
		batch.Seq++
		batch.Events = append(batch.Events, must(db.Encode(id, batch.Seq, event.Draft{Agent: event.Main, Body: event.Message{Text: text}})))
	}
	must(db.Append(ctx, must(db.Claim(ctx, id, "node")), batch))
	h.write("tasks/"+id+"/workspace/outputs/file", "of "+id)
}

func (h home) backUp(db *store.Store, withKey bool) []byte {
	var archive bytes.Buffer
	source := backup.Source{Config: h.Config, Store: db, Key: func(context.Context) (string, error) { return "the key", nil }}
	ok(must(source.Backup(h.t.Context(), withKey))(&archive))
	return archive.Bytes()
}

func (h home) restore(archive []byte, replace bool) (backup.Restored, error) {
	return backup.Restore(h.t.Context(), h.Config, bytes.NewReader(archive), replace)
}

func (h home) rows() (all []string) {
	ctx := h.t.Context()
	h.with(func(db *store.Store) {
		ok(db.Snapshot(ctx, func(snapshot store.Snapshot) error {
			for _, table := range must(store.Tables(ctx, store.SchemaVersion())) {
				ok(snapshot.Rows(ctx, table, func(row []any) error {
					all = append(all, table.Name+string(must(json.Marshal(row))))
					return nil
				}))
			}
			return nil
		}))
	})
	slices.Sort(all)
	return all
}

func wantRefusal(t *testing.T, what string, err error, message string) {
	t.Helper()
	if _, refused := errors.AsType[*tool.InputError](err); !refused || !strings.Contains(err.Error(), message) {
		t.Errorf("%s: got %v, want a refusal with %q", what, err, message)
	}
}

func TestStateMovesBetweenDatabasesAndTheOldIsKept(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	from := newHome(t, "")
	from.with(func(db *store.Store) {
		from.addTask(db, "a1", slices.Repeat([]string{strings.Repeat("é\x00'", 30_000)}, 9)...)
		ok(db.Write(t.Context(), func(tx store.Tx) error {
			_, err := tx.ExecContext(t.Context(), "INSERT INTO grants (id, owner, rule, task, schedule, created) VALUES ('g', 'ada', 'tool', NULL, '', 1)")
			return err
		}))
	})
	from.write("schedules/s1/kept", "last week")
	from.write("tasks/a1/share/record", "originals")
	want := from.rows()
	for _, to := range []home{newHome(t, postgres.URL(t)), newHome(t, "")} {
		var archive []byte
		from.write("tasks/unlisted/workspace/file", "no task's")
		from.write("tasks/a1/blobs/draft-1", "half")
		from.with(func(db *store.Store) { archive = from.backUp(db, false) })
		to.with(func(db *store.Store) { to.addTask(db, "old", "earlier") })
		to.write("vault.key", "this machine's")
		old := to.rows()
		_, err := to.restore(archive, false)
		wantRefusal(t, "a home in use", err, "--replace")

		restored := must(to.restore(archive, true))
		if got := to.rows(); !slices.Equal(got, want) || restored.Tasks != 1 || restored.HasKey || len(restored.Paused) > 0 {
			t.Errorf("%+v: got the rows %.200q, want %.200q", restored, got, want)
		}
		for name, content := range map[string]string{
			"tasks/a1/workspace/outputs/file": "of a1", "schedules/s1/kept": "last week", "tasks/a1/share/record": "originals", "vault.key": "this machine's",
			"tasks/old/workspace/outputs/file": "", "tasks/unlisted/workspace/file": "", "tasks/a1/blobs/draft-1": "",
		} {
			to.want(name, content)
		}
		aside := home{&config.Config{Home: restored.Aside}, t}
		aside.want("tasks/old/workspace/outputs/file", "of old")
		if got := aside.rows(); !slices.Equal(got, old) {
			t.Errorf("kept aside: %q, want %q", got, old)
		}
		from = to
	}
}

func TestEveryBlobThatTheLogNamesIsThere(t *testing.T) {
	t.Parallel()
	for _, from := range []home{newHome(t, ""), newHome(t, pgtest.URL(t))} {
		var archive []byte
		from.with(func(db *store.Store) {
			going, stop := context.WithCancel(t.Context())
			begun := make(chan struct{})
			var work sync.WaitGroup
			work.Go(func() {
				for i := 0; going.Err() == nil; i++ {
					id := fmt.Sprint("t", i)
					from.addTask(db, id, must(store.Blobs(from.Task(id).Blobs).Put([]byte(id))))
					if i == 5 {
						close(begun)
					}
				}
			})
			<-begun
			archive = from.backUp(db, false)
			stop()
			work.Wait()
		})
		to := newHome(t, "")
		if restored := must(to.restore(archive, false)); restored.Tasks < 6 || restored.Aside != "" {
			t.Errorf("%+v", restored)
		}
		to.with(func(db *store.Store) {
			for _, task := range must(db.Tasks(t.Context(), "ada", 1e6)) {
				ok(db.Events(t.Context(), task.ID, 0, task.Seq, func(e event.Event) error {
					to.want("tasks/"+task.ID+"/blobs/"+must(e.Decode()).(event.Message).Text, task.ID)
					return nil
				}))
			}
		})
	}
}

func TestSettingsAndTheKey(t *testing.T) {
	t.Parallel()
	from, bare, set := newHome(t, ""), newHome(t, ""), newHome(t, "")
	from.write("config.toml", "# theirs")
	set.write("config.toml", "# ours")
	set.write("vault.key", "another")
	var archive []byte
	from.with(func(db *store.Store) { archive = from.backUp(db, true) })
	bare.with(func(*store.Store) {})
	if restored := must(bare.restore(archive, false)); !restored.HasKey || restored.Aside+restored.Settings != "" {
		t.Errorf("%+v", restored)
	}
	bare.want("config.toml", "# theirs")
	bare.want("vault.key", "the key\n")
	restored := must(set.restore(archive, false))
	set.want("config.toml", "# ours")
	set.want(filepath.Base(restored.Settings), "# theirs")
	set.want(filepath.Base(restored.Aside)+"/vault.key", "another")
}

// forged makes an archive of "NAME/" for a folder, "NAME->TARGET" for a link and
// "NAME=CONTENT" for a file.
func forged(format, schema int64, entries ...string) []byte {
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	files := tar.NewWriter(packed)
	head := fmt.Sprintf(`halley-backup.json={"format":%d,"schema":%d}`, format, schema)
	for _, entry := range slices.Concat([]string{head}, entries, []string{"end.json={}"}) {
		name, content, _ := strings.Cut(entry, "=")
		header := &tar.Header{Name: name, Mode: 0o700, Size: int64(len(content))}
		if name, target, isLink := strings.Cut(entry, "->"); isLink {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		}
		ok(files.WriteHeader(header))
		must(io.WriteString(files, content))
	}
	ok(errors.Join(files.Close(), packed.Close()))
	return archive.Bytes()
}

func TestAnOlderSchemaIsMigratedAndOpenTasksArePaused(t *testing.T) {
	t.Parallel()
	to := newHome(t, "")
	restored := must(to.restore(forged(1, 1, `tables/tasks/000001.jsonl=`+
		`["id","owner","goal","status","created","updated","seq","spent","holder","epoch","claimed_seq","deaths"]`+"\n"+
		`["a1","ada","Wait","waiting",1,1,0,0,"",1,0,0]`), false))
	to.with(func(db *store.Store) {
		inbox := must(db.Inbox(t.Context(), "a1"))
		if len(inbox) != 1 || inbox[0].Type != "task.restored" || !slices.Equal(restored.Paused, []string{"a1"}) {
			t.Errorf("%+v, and the inbox has %v", restored, inbox)
		}
	})
}

func TestABadArchiveChangesNothing(t *testing.T) {
	t.Parallel()
	to, outside := newHome(t, ""), t.TempDir()
	var whole []byte
	to.with(func(db *store.Store) {
		to.addTask(db, "a1", "hello")
		whole = to.backUp(db, false)
	})
	before := to.rows()
	flipped := func(at int) []byte {
		archive := slices.Clone(whole)
		archive[at] ^= 4
		return archive
	}
	inTask := func(entries ...string) []byte {
		return forged(1, 1, append([]string{"home/tasks/", "home/tasks/a/", "home/tasks/a/workspace/"}, entries...)...)
	}
	for name, c := range map[string]struct {
		archive []byte
		message string
	}{
		"empty":                 {nil, "not a backup"},
		"text":                  {[]byte("some notes of mine"), "not a backup"},
		"half":                  {whole[:len(whole)/2], "cut short"},
		"all but a byte":        {whole[:len(whole)-1], "cut short"},
		"a flipped bit":         {flipped(len(whole) * 3 / 4), "The backup"},
		"a wrong checksum":      {flipped(len(whole) - 6), "damaged"},
		"a newer format":        {forged(2, 1), "newer Halley"},
		"a newer schema":        {forged(1, store.SchemaVersion()+1), "newer Halley"},
		"an unknown table":      {forged(1, 1, "tables/sqlite_schema/1.jsonl=[]"), "no place"},
		"other columns":         {forged(1, 1, `tables/timers/1.jsonl=["kind"]`), "columns"},
		"a short row":           {forged(1, 1, `tables/timers/1.jsonl=["kind","key","owner","due"] ["a"]`), "does not fit"},
		"an absolute path":      {forged(1, 1, outside+"/file=x"), "no place"},
		"a path that climbs":    {inTask("home/tasks/../../file=x"), "lead out"},
		"the database's file":   {forged(1, 1, "home/halley.db-wal=x"), "lead out"},
		"blobs as a link":       {inTask("home/tasks/a/blobs->" + outside), "lead out"},
		"a home as a link":      {inTask("home/tasks/a/home->" + outside), "lead out"},
		"through a link":        {inTask("home/tasks/a/workspace/l->"+outside, "home/tasks/a/workspace/l/file=x"), "damaged"},
		"through an inner link": {inTask("home/tasks/a/workspace/l->..", "home/tasks/a/workspace/l/blobs->"+outside), "damaged"},
		"a link, then a folder": {inTask("home/tasks/a/workspace/l->..", "home/tasks/a/workspace/l/"), "damaged"},
		"a link, then a file":   {inTask("home/tasks/a/workspace/l->"+outside+"/file", "home/tasks/a/workspace/l=x"), "damaged"},
		"unusable settings":     {forged(1, 1, "home/config.toml=nonsense"), "settings do not work"},
	} {
		_, err := to.restore(c.archive, true)
		wantRefusal(t, name, err, c.message)
	}
	to.want("tasks/a1/workspace/outputs/file", "of a1")
	left := must(filepath.Glob(filepath.Join(to.Home, "*restor*")))
	if !slices.Equal(to.rows(), before) || len(left)+len(must(os.ReadDir(outside))) > 0 {
		t.Errorf("something changed; the home has %v", left)
	}
}

func TestSaveReplacesOnlyABackupAndOnlyWithAWholeOne(t *testing.T) {
	h, whole := newHome(t, ""), forged(1, 1)
	save := func(name string, archive []byte) error {
		_, err := backup.Save(t.Context(), filepath.Join(h.Home, name), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil })
		return err
	}
	h.write("thesis", "years of work")
	wantRefusal(t, "another file", save("thesis", whole), "not a backup")
	wantRefusal(t, "a folder", save(".", whole), "Name a file")
	wantRefusal(t, "a missing folder", save("no/backup", whole), "Cannot write")
	ok(errors.Join(save("backup", forged(1, 2)), save("backup", whole)))
	if err := save("backup", whole[:len(whole)-1]); err == nil || len(must(os.ReadDir(h.Home))) != 2 {
		t.Errorf("a cut archive: %v, with %v left", err, must(os.ReadDir(h.Home)))
	}
	h.want("backup", string(whole))
	h.want("thesis", "years of work")
}
