package schedule

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"unicode/utf8"

	"halley/internal/sandbox"
	"halley/internal/store"
)

const (
	maxKeptBytes = 1 << 30
	maxKeptFiles = 10000
)

// afterRun saves the kept folder soon, so that the run's task may be removed.
func (s *Service) afterRun(ctx context.Context, timer store.Timer) error {
	return s.holdingFor(ctx, timer, func(r record) error {
		if err := s.saveKept(ctx, r); err != nil {
			return err
		}
		return s.DB.Write(ctx, func(tx store.Tx) error {
			if now, err := lock(ctx, tx, r.id); err != nil || now.unsaved {
				return err
			}
			return tx.ClearTimer(ctx, keepTimer, r.id)
		})
	})
}

// saveKept replaces the schedule's kept folder with that of its last run. If
// that cannot be done, the old one stays and the user is told.
func (s *Service) saveKept(ctx context.Context, r record) error {
	// The run may have ended since r was read.
	r, err := find(ctx, s.DB.Reader(), r.owner, r.id)
	if err != nil || !r.unsaved {
		return err
	}
	failure := s.replaceKept(ctx, r)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.DB.Write(ctx, func(tx store.Tx) error {
		if _, err := tx.ExecContext(ctx, "UPDATE schedules SET unsaved = FALSE WHERE id = $1", r.id); err != nil || failure == nil {
			return err
		}
		reason := storable(fmt.Sprintf("Its %s/ could not be saved, so the next run gets the one from before: %v.", keptFolder, failure))
		if _, err := tx.ExecContext(ctx, "UPDATE schedule_runs SET reason = LTRIM(reason || ' ' || $2) WHERE task = $1", r.lastTask, reason); err != nil {
			return err
		}
		return s.tell(ctx, tx, r, lostFolder, fmt.Sprintf("Task %s has ended. %s", r.lastTask, reason))
	})
}

func (s *Service) replaceKept(ctx context.Context, r record) error {
	kept := filepath.Join(s.folder(r.id), keptFolder)
	draft, old := kept+".new", kept+".old"
	_ = os.Rename(old, kept) // which succeeds only after a crash between the two renames below
	if _, err := os.Stat(s.Config.Task(r.lastTask).Workspace); err != nil {
		return errors.New("the task's files are gone")
	}
	workspace, err := sandbox.OpenWorkspace(s.Config, r.lastTask)
	if err != nil {
		return err
	}
	defer workspace.Close()
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(draft), os.RemoveAll(old), os.MkdirAll(draft, 0o700), os.MkdirAll(kept, 0o700)); err != nil {
		return err
	}
	if err := copyIn(ctx, workspace, draft); err != nil {
		return err
	}
	if err := os.Rename(kept, old); err != nil {
		return err
	}
	if err := os.Rename(draft, kept); err != nil {
		return errors.Join(err, os.Rename(old, kept))
	}
	return os.RemoveAll(old)
}

// copyIn takes folders and regular files, and leaves out links and the like.
func copyIn(ctx context.Context, workspace *sandbox.Workspace, to string) error {
	entries, bytes := 0, int64(0)
	return workspace.Walk(keptFolder, func(name string, entry fs.DirEntry) error {
		local, err := filepath.Localize(name)
		switch entries++; {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil || !utf8.ValidString(name):
			return fmt.Errorf("the name %q is not allowed", name)
		case entries > maxKeptFiles:
			return fmt.Errorf("it has more than %d files", maxKeptFiles)
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, local), 0o700)
		case !entry.Type().IsRegular():
			return nil
		}
		file, err := workspace.Open(path.Join(keptFolder, name))
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if bytes += min(info.Size(), maxKeptBytes+1); bytes > maxKeptBytes {
			return fmt.Errorf("it is larger than %d GB", maxKeptBytes>>30)
		}
		if err := writeSynced(filepath.Join(to, local), io.LimitReader(file, info.Size()), 0o600|info.Mode().Perm()&0o100); err != nil {
			return err
		}
		return os.Chtimes(filepath.Join(to, local), info.ModTime(), info.ModTime())
	})
}
