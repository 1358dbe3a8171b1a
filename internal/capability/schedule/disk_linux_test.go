package schedule_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"halley/internal/store"
	"halley/internal/testkit/smalldisk"
	"halley/internal/testkit/standin"
)

func TestAFullDiskCostsNeitherASlotNorTheKeptFolder(t *testing.T) {
	smalldisk.Run(t, nil, func(disk string) {
		t.Setenv("TMPDIR", disk)
		t.Setenv("GOTMPDIR", disk)
		// squeeze leaves room for the log, and none for a copy of the folder.
		ballast := filepath.Join(disk, "ballast")
		squeeze := func() {
			if err := os.WriteFile(ballast, make([]byte, store.FreeSpace(disk)-3e6), 0o600); err != nil {
				t.Error(err)
			}
		}
		w := newWorld(t, func(request *standin.Request) standin.Reply {
			if request.Step() == 0 {
				return bash("echo new > kept/note")
			}
			squeeze()
			return standin.Say("Done.")
		})
		id := w.add(nil)
		kept := filepath.Join(w.cfg.Home, "schedules", id, "kept")
		w.must(os.MkdirAll(kept, 0o700))
		w.must(os.WriteFile(filepath.Join(kept, "big"), make([]byte, 5e6), 0o600))
		squeeze()
		w.pass(time.Hour)
		w.runs(id)
		w.equal("notices", w.told("The disk is full"), 1)

		w.must(os.Remove(ballast))
		w.pass(time.Minute)
		_, err := os.Stat(filepath.Join(kept, "note"))
		w.equal("the note is still to be saved", os.IsNotExist(err), true)
		w.must(os.Remove(ballast))
		w.pass(time.Minute)
		note, err := os.ReadFile(filepath.Join(kept, "note"))
		w.must(err)
		w.equal("the note, and what is said of the run", string(note)+w.runs(id, done)[0].Reason, "new\n")
	})
}
