package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/store"
	"halley/internal/testkit/smalldisk"
)

func TestTheReserveCarriesAWriteOnAFullDisk(t *testing.T) {
	smalldisk.Run(t, nil, func(disk string) {
		cfg := &config.Config{Home: filepath.Join(disk, "home")}
		db := open(t, cfg)
		claim, long := claimNew(t, db, "a1"), strings.Repeat("x", 1<<20)
		if err := db.Room(); err != nil {
			t.Fatal(err)
		}
		free := smalldisk.Fill(t, disk)
		must(db.Append(t.Context(), claim, messages(db, "a1", 0, long)))
		if err := db.Room(); err == nil || !strings.Contains(err.Error(), "is full") {
			t.Errorf("room: %v", err)
		}

		smalldisk.Fill(t, disk)
		_, err := db.Append(t.Context(), claim, messages(db, "a1", 1, long, long, long))
		if !store.IsFull(err) || !strings.Contains(err.Error(), "Free some space") {
			t.Errorf("a write with no reserve left: %v", err)
		}
		free()
		if err := db.Room(); err != nil {
			t.Fatal(err)
		}
		must(os.Stat(filepath.Join(cfg.Home, "reserve")))
		must(db.Append(t.Context(), claim, messages(db, "a1", 1, "after")))

		db.Close()
		smalldisk.Fill(t, disk)
		if task := must(open(t, cfg).FindTask(t.Context(), "ada", "a1")); task.Seq != 2 {
			t.Errorf("opened on a full disk, the log ends at %d", task.Seq)
		}
	})
}
