package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"halley/internal/config"
)

const (
	reserveFile             = "reserve"
	reserveSize config.Size = 8e6
	// LowSpace is the free space below which tasks wait.
	LowSpace config.Size = 32e6
	// ampleSpace, at which they go on, is higher so that they do not stop again at once.
	ampleSpace config.Size = 48e6
	// noSpace is as good as none.
	noSpace config.Size = 1e6
)

// reserve is a file that holds a little of the home's disk, and is given up
// when that is full so that tasks can still record why they stop.
type reserve struct {
	home string

	mu   sync.Mutex
	held bool
	// short says that the disk has run low and is not yet ample.
	short bool
}

func (r *reserve) path() string { return filepath.Join(r.home, reserveFile) }

// Room returns why the home's disk is too full for tasks to work, or nil. It
// costs one system call.
func (s *Store) Room() error {
	r := &s.reserve
	free := FreeSpace(r.home)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.short = free < LowSpace || r.short && free < ampleSpace
	if free < noSpace {
		r.releaseLocked()
	}
	if r.short {
		return fmt.Errorf("The disk that holds %s is full, so the task has stopped. Nothing is lost, and it goes on by itself once %s is free. `halley prune` and `halley rm` delete old tasks.", r.home, ampleSpace)
	}
	if !r.held {
		r.held = true
		// Tasks can work without it.
		_ = r.fill()
	}
	return nil
}

func (r *reserve) fill() error {
	if info, err := os.Stat(r.path()); err == nil && info.Size() == int64(reserveSize) {
		return nil
	}
	file, err := os.OpenFile(r.path(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(allocate(file, int64(reserveSize)), file.Close())
}

// releaseIfFull gives the reserve up if the disk is full, and reports whether it is.
func (r *reserve) releaseIfFull(cause error) bool {
	if !IsFull(cause) && FreeSpace(r.home) >= noSpace {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseLocked()
	return true
}

func (r *reserve) releaseLocked() {
	r.held, r.short = false, true
	_ = os.Remove(r.path())
}

// IsFull reports whether an error is that of a full disk.
func IsFull(err error) bool {
	fault, ok := errors.AsType[*sqlite.Error](err)
	return ok && fault.Code()&0xff == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// explain gives the error of a full disk its remedy.
func (r *reserve) explain(err error) error {
	if !IsFull(err) {
		return err
	}
	return fmt.Errorf("The disk that holds %s is full. Free some space and try again: %w", r.home, err)
}
