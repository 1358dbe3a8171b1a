package backup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"halley/internal/config"
	"halley/internal/store"
)

// swap moves a home's state aside and a staged one into its place.
type swap struct {
	home, stage, aside string
	done               []move
}

type move struct{ from, to string }

// intoSQLite moves the old database first and the new one last, so that a crash
// never leaves either with the other's files.
func (s *swap) intoSQLite(replace bool) error {
	if !replace { // It was found empty.
		for _, name := range store.SQLiteFiles() {
			_ = os.Remove(filepath.Join(s.home, name))
		}
	}
	if err := s.move(s.home, s.aside, store.SQLiteFiles()...); err != nil {
		return err
	}
	if err := s.files(); err != nil {
		return err
	}
	return s.move(s.stage, s.home, store.SQLiteFiles()...)
}

// intoPostgres keeps the old rows aside in SQLite, so that the folder there is a
// home that can be opened.
func (s *swap) intoPostgres(ctx context.Context, target *config.Config) error {
	db, err := store.Open(ctx, target)
	if err != nil {
		return err
	}
	defer db.Close()
	empty, err := db.IsEmpty(ctx)
	if err == nil && !empty {
		err = withSQLite(ctx, s.aside, func(old *store.Store) error { return old.CopyFrom(ctx, db) })
	}
	if err == nil {
		err = s.files()
	}
	if err != nil {
		return err
	}
	return withSQLite(ctx, s.stage, func(staged *store.Store) error { return db.CopyFrom(ctx, staged) })
}

func withSQLite(ctx context.Context, home string, use func(*store.Store) error) error {
	db, err := store.Open(ctx, &config.Config{Home: home})
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

// files replaces the trees, and those single files that the backup has.
func (s *swap) files() error {
	names := []string{tasksFolder, schedulesFolder}
	for _, name := range names {
		// Only an empty folder goes this way, and is not worth keeping.
		if info, err := os.Lstat(filepath.Join(s.home, name)); err == nil && info.IsDir() {
			_ = os.Remove(filepath.Join(s.home, name))
		}
	}
	for _, name := range []string{settingsName, spareSettings, keyName} {
		if exists(filepath.Join(s.stage, name)) {
			names = append(names, name)
		}
	}
	if err := s.move(s.home, s.aside, names...); err != nil {
		return err
	}
	return s.move(s.stage, s.home, names...)
}

// move moves those of the names that exist.
func (s *swap) move(from, to string, names ...string) error {
	for _, name := range names {
		step := move{filepath.Join(from, name), filepath.Join(to, name)}
		if !exists(step.from) {
			continue
		}
		if err := os.MkdirAll(to, 0o700); err != nil {
			return err
		}
		if err := os.Rename(step.from, step.to); err != nil {
			return err
		}
		s.done = append(s.done, step)
	}
	return nil
}

func (s *swap) undo() error {
	for _, step := range slices.Backward(s.done) {
		if err := os.Rename(step.to, step.from); err != nil {
			return fmt.Errorf("Part of the earlier state is still in %s: %w", s.aside, err)
		}
	}
	_ = os.Remove(s.aside)
	return nil
}
