package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/testkit/pgtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, cfg *config.Config) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func write(t *testing.T, db *store.Store, change func(store.Tx) error) {
	t.Helper()
	if err := db.Write(t.Context(), change); err != nil {
		t.Fatal(err)
	}
}

func claimNew(t *testing.T, db *store.Store, id string) store.Claim {
	t.Helper()
	write(t, db, func(tx store.Tx) error { return tx.CreateTask(t.Context(), id, "ada", "a goal", "") })
	return must(db.Claim(t.Context(), id, "node"))
}

func messages(db *store.Store, task string, after int64, texts ...string) store.Batch {
	batch := store.Batch{Seq: after}
	for _, text := range texts {
		batch.Seq++
		batch.Events = append(batch.Events, must(db.Encode(task, batch.Seq, event.Draft{Agent: event.Main, Body: event.Message{Text: text}})))
	}
	return batch
}

var behaviours = map[string]func(*testing.T, *config.Config){
	"the log reads back whole after a restart": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		texts := make([]string, 600)
		for i := range texts {
			texts[i] = strings.Repeat("é\x00'", i%5)
		}
		must(db.Append(t.Context(), claimNew(t, db, "a1"), messages(db, "a1", 0, texts...)))
		db.Close()
		next := int64(2)
		err := open(t, cfg).Events(t.Context(), "a1", 1, 600, func(e event.Event) error {
			if text := must(e.Decode()).(event.Message).Text; e.Seq != next || text != texts[next-1] {
				t.Fatalf("event %d is %d: %q", next, e.Seq, text)
			}
			next++
			return nil
		})
		if err != nil || next != 601 {
			t.Fatalf("read up to %d: %v", next, err)
		}
	},
	"an earlier epoch appends nothing": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		old := claimNew(t, db, "a1")
		must(db.Claim(t.Context(), "a1", "node"))
		if _, err := db.Append(t.Context(), old, messages(db, "a1", 0, "late")); !errors.Is(err, store.ErrClaimLost) {
			t.Fatalf("got %v", err)
		}
		if task := must(db.FindTask(t.Context(), "ada", "a1")); task.Seq != 0 {
			t.Fatalf("the log has %d events", task.Seq)
		}
	},
	"a claim is released only on an empty inbox": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		claim := claimNew(t, db, "a1")
		write(t, db, func(tx store.Tx) error { return tx.Post(t.Context(), "a1") })
		batch := store.Batch{Release: &store.Release{Status: event.Done}}
		if must(db.Append(t.Context(), claim, batch)) {
			t.Fatal("released with mail waiting")
		}
		batch.Taken = must(db.Inbox(t.Context(), "a1"))[0].Seq
		if !must(db.Append(t.Context(), claim, batch)) {
			t.Fatal("not released")
		}
		if _, err := db.Claim(t.Context(), "a1", "node"); !errors.Is(err, store.ErrNotFound) {
			t.Fatalf("claimed a finished task: %v", err)
		}
	},
	"deaths are counted until there is progress": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		claimNew(t, db, "a1")
		must(db.Claim(t.Context(), "a1", "node"))
		claim := must(db.Claim(t.Context(), "a1", "node"))
		if claim.Deaths != 2 {
			t.Fatalf("%d deaths", claim.Deaths)
		}
		must(db.Append(t.Context(), claim, messages(db, "a1", 0, "progress")))
		if claim = must(db.Claim(t.Context(), "a1", "node")); claim.Deaths != 0 {
			t.Fatalf("%d deaths after progress", claim.Deaths)
		}
	},
	"a reservation that a crash left open counts in full": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		must(db.Append(t.Context(), claimNew(t, db, "a1"), store.Batch{Charges: []store.Charge{
			{ID: "x", Amount: 900}, {ID: "y", Amount: 700}, {ID: "x", Amount: 20, Settled: true},
		}}))
		if spent := must(db.Claim(t.Context(), "a1", "node")).Spent; spent != 720 {
			t.Fatalf("spent %d", spent)
		}
	},
	"tasks are found by their owner alone, and by a unique prefix": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		claimNew(t, db, "ab1")
		claimNew(t, db, "ab2")
		claimNew(t, db, "c3")
		for _, c := range []struct {
			owner, prefix, want string
			err                 error
		}{
			{"ada", "c", "c3", nil},
			{"ada", "ab2", "ab2", nil},
			{"ada", "ab", "", store.ErrAmbiguous},
			{"ada", "%3", "", store.ErrNotFound},
			{"ada", "c\x00", "", store.ErrNotFound},
			{"ada", "", "", store.ErrNotFound},
			{"bob", "c3", "", store.ErrNotFound},
		} {
			if task, err := db.FindTask(t.Context(), c.owner, c.prefix); task.ID != c.want || !errors.Is(err, c.err) {
				t.Errorf("%s %q: %q, %v", c.owner, c.prefix, task.ID, err)
			}
		}
		if tasks := must(db.Tasks(t.Context(), "ada", 2)); len(tasks) != 2 || tasks[0].ID != "c3" {
			t.Errorf("listed %v", tasks)
		}
		if tasks := must(db.Tasks(t.Context(), "bob", 2)); len(tasks) != 0 {
			t.Errorf("another owner sees %v", tasks)
		}
	},
	"deleting takes the log, requests and timer": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		batch := messages(db, "a1", 0, "a private remark")
		batch.Opened = []event.RequestOpened{{ID: "r1", Kind: event.Stuck}}
		batch.Release = &store.Release{Status: event.Waiting, WakeAt: time.Now().Add(time.Hour)}
		must(db.Append(t.Context(), claimNew(t, db, "a1"), batch))
		if timers := must(db.Timers(t.Context(), 5)); len(timers) != 1 || timers[0].Key != "a1" {
			t.Fatalf("the timers are %v", timers)
		}
		if err := db.DeleteTask(t.Context(), "a1"); err != nil {
			t.Fatal(err)
		}
		if timers := must(db.Timers(t.Context(), 5)); len(timers) != 0 {
			t.Errorf("left: %v", timers)
		}
		_, requestErr := db.FindRequest(t.Context(), "ada", "r1")
		logErr := db.Events(t.Context(), "a1", 0, 1, func(event.Event) error { return nil })
		for _, err := range []error{requestErr, logErr} {
			if !errors.Is(err, store.ErrNotFound) {
				t.Errorf("something is left: %v", err)
			}
		}
		for _, file := range must(filepath.Glob(filepath.Join(cfg.Home, "*"))) {
			if bytes.Contains(must(os.ReadFile(file)), []byte("a private remark")) {
				t.Errorf("%s still holds the text", file)
			}
		}
	},
	"a newer schema is left alone": func(t *testing.T, cfg *config.Config) {
		db := open(t, cfg)
		write(t, db, func(tx store.Tx) error {
			_, err := tx.Exec("INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, TRUE)")
			return err
		})
		db.Close()
		if _, err := store.Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "Upgrade Halley") {
			t.Fatalf("got %v", err)
		}
	},
}

func TestSQLite(t *testing.T) {
	for name, check := range behaviours {
		t.Run(name, func(t *testing.T) { check(t, &config.Config{Home: filepath.Join(t.TempDir(), "a home?#%20")}) })
	}
}

func TestPostgres(t *testing.T) {
	server := pgtest.Start(t)
	settings := func(t *testing.T) *config.Config {
		return &config.Config{Home: t.TempDir(), Store: config.Store{URL: server.URL(t)}}
	}
	for name, check := range behaviours {
		t.Run(name, func(t *testing.T) { check(t, settings(t)) })
	}
	t.Run("a second server is refused", func(t *testing.T) {
		cfg := settings(t)
		open(t, cfg)
		if _, err := store.Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "Another Halley server") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestADamagedDatabaseIsNamedAndKept(t *testing.T) {
	cfg := &config.Config{Home: t.TempDir()}
	path := filepath.Join(cfg.Home, "halley.db")
	damaged := bytes.Repeat([]byte("not a database "), 500)
	if err := os.WriteFile(path, damaged, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v", err)
	}
	if !bytes.Equal(must(os.ReadFile(path)), damaged) {
		t.Fatal("the file was changed")
	}
}

func TestBlobsAreNamedByContent(t *testing.T) {
	blobs := store.Blobs(filepath.Join(t.TempDir(), "blobs"))
	first, again, other := must(blobs.Put([]byte("a"))), must(blobs.Put([]byte("a"))), must(blobs.Put([]byte("b")))
	if first != again || first == other || string(must(blobs.Get(other))) != "b" {
		t.Fatalf("%s %s %s", first, again, other)
	}
	if files := must(os.ReadDir(string(blobs))); len(files) != 2 {
		t.Fatalf("%d files", len(files))
	}
}

func TestNoCostRoundsToFree(t *testing.T) {
	if got := store.Dollars(1e-9); got != 1 {
		t.Fatalf("got %d", got)
	}
}
