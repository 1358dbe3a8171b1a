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
	"strings"

	"halley/internal/sandbox"
	"halley/internal/store"
)

const (
	maxKeptBytes = 1 << 30
	maxKeptFiles = 10000
	oldSuffix    = ".old"
)

// afterRun collects a run's files at once, so that its task may be removed.
func (s *Service) afterRun(ctx context.Context, timer store.Timer) error {
	return s.holdingFor(ctx, timer, func(r record) error {
		if err := s.collect(ctx, r); store.IsFull(err) {
			return s.awaitRoom(ctx, r, keepTimer)
		} else if err != nil {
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

// collect takes the kept folder and the outputs from a schedule's last run, if
// that is still to be done. The user is told of what cannot be taken, unless
// that is for lack of room: then it is all still to be done.
func (s *Service) collect(ctx context.Context, r record) error {
	// The run may have ended since r was read.
	r, err := find(ctx, s.DB.Reader(), r.owner, r.id)
	if err != nil || !r.unsaved {
		return err
	}
	lost, err := s.copyFromRun(ctx, r)
	if err != nil {
		return err
	}
	faults := storable(strings.Join(lost, " "))
	return s.DB.Write(ctx, func(tx store.Tx) error {
		if _, err := tx.ExecContext(ctx, "UPDATE schedules SET unsaved = FALSE WHERE id = $1", r.id); err != nil || faults == "" {
			return err
		}
		if _, err := tx.ExecContext(ctx, "UPDATE schedule_runs SET reason = LTRIM(reason || ' ' || $2) WHERE task = $1", r.lastTask, faults); err != nil {
			return err
		}
		return s.tell(ctx, tx, r, lostFiles, fmt.Sprintf("Task %s has ended. %s", r.lastTask, faults))
	})
}

func (s *Service) copyFromRun(ctx context.Context, r record) (faults []string, full error) {
	kept := filepath.Join(s.folder(r.id), keptFolder)
	_ = os.Rename(kept+oldSuffix, kept) // which succeeds only after a crash in the middle of replaceKept
	if _, err := os.Stat(s.Config.Task(r.lastTask).Workspace); err != nil {
		return []string{"Its files were removed before they could be saved."}, nil
	}
	workspace, err := sandbox.OpenWorkspace(s.Config, r.lastTask)
	if store.IsFull(err) {
		return nil, err
	} else if err != nil {
		return []string{fmt.Sprintf("Its files could not be read: %v.", err)}, nil
	}
	defer workspace.Close()
	if err := s.replaceKept(ctx, workspace, kept); store.IsFull(err) {
		return nil, err
	} else if err != nil {
		faults = append(faults, fmt.Sprintf("Its %s/ could not be saved, so the next run gets the one from before: %v.", keptFolder, err))
	}
	if err := s.copyOutputs(ctx, r, workspace); err != nil {
		faults = append(faults, fmt.Sprintf("Its outputs could not be copied to %s: %v. `halley show %s --out DIR` saves them.", r.Out, err, r.lastTask))
	}
	return faults, nil
}

func (s *Service) replaceKept(ctx context.Context, workspace *sandbox.Workspace, kept string) error {
	// A first walk refuses too large a folder before anything is written.
	if err := walkKept(ctx, workspace, func(string, fs.FileInfo) error { return nil }); err != nil {
		return err
	}
	release, err := s.DB.HoldFiles(ctx)
	if err != nil {
		return err
	}
	defer release()
	draft, old := kept+".new", kept+oldSuffix
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(draft), os.RemoveAll(old), os.MkdirAll(draft, 0o700), os.MkdirAll(kept, 0o700)); err != nil {
		return err
	}
	err = walkKept(ctx, workspace, func(name string, info fs.FileInfo) error {
		return copyIn(workspace, name, info, filepath.Join(draft, name))
	})
	if err != nil {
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

// walkKept visits folders and regular files, and leaves out links and the like.
func walkKept(ctx context.Context, workspace *sandbox.Workspace, visit func(name string, info fs.FileInfo) error) error {
	entries, bytes := 0, int64(0)
	return workspace.Walk(keptFolder, func(name string, entry fs.DirEntry) error {
		if !entry.IsDir() && !entry.Type().IsRegular() {
			return ctx.Err()
		}
		if _, err := filepath.Localize(name); err != nil {
			return fmt.Errorf("the name %q is not allowed", name)
		}
		info, err := workspace.Stat(path.Join(keptFolder, name))
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if entries++; entries > maxKeptFiles {
			return fmt.Errorf("it has more than %d files and folders", maxKeptFiles)
		}
		if bytes += min(info.Size(), maxKeptBytes+1); bytes > maxKeptBytes {
			return fmt.Errorf("it is larger than %d GB", maxKeptBytes>>30)
		}
		return visit(name, info)
	})
}

func copyIn(workspace *sandbox.Workspace, name string, info fs.FileInfo, to string) error {
	if info.IsDir() {
		return os.Mkdir(to, 0o700)
	}
	file, err := workspace.Open(path.Join(keptFolder, name))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := writeSynced(to, io.LimitReader(file, info.Size()), 0o600|info.Mode().Perm()&0o100); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
