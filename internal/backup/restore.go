package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"halley/internal/app/instance"
	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/store"
)

const (
	// stageFolder is where an archive is unpacked. Being in the home, its files
	// can be moved into place at once.
	stageFolder = "restoring"
	// spareSettings holds a backup's settings in a home that has its own.
	spareSettings = "config.restored.toml"
)

// Restored says what a restore has done.
type Restored struct {
	Summary
	// Paused are the tasks that had not ended.
	Paused []string `json:"paused"`
	// Aside is the folder with the state that was replaced, if there was any.
	Aside string `json:"aside,omitempty"`
	// Settings is the file with the backup's settings, if the home kept other ones.
	Settings string `json:"settings,omitempty"`
}

// Restore puts an archive into a home in which no server runs. Unless told to
// replace, the home must hold no state. Nothing changes until the whole archive
// has been read and found sound.
func Restore(ctx context.Context, cfg *config.Config, archive io.Reader, replace bool) (Restored, error) {
	r, err := newReader(ctx, archive)
	if err != nil {
		return Restored{}, err
	}
	claim, err := instance.Of(cfg).Occupy(ctx)
	if err != nil {
		return Restored{}, err
	}
	defer claim.Close()
	if !replace {
		if err := checkEmpty(ctx, cfg); err != nil {
			return Restored{}, err
		}
	}
	stage := &config.Config{Home: filepath.Join(cfg.Home, stageFolder), Clock: cfg.Clock}
	// A restore that was killed leaves its stage.
	if err := sandbox.RemoveFolder(stage.Home); err != nil {
		return Restored{}, err
	}
	defer func() { _ = sandbox.RemoveFolder(stage.Home) }()
	var restored Restored
	if restored.Summary, err = unpack(ctx, r, stage); err == nil {
		err = install(ctx, cfg, stage, replace, &restored)
	}
	if store.IsFull(err) {
		err = fmt.Errorf("The disk that holds %s has no room for the backup, and nothing was changed. Free some space and try again.", cfg.Home)
	}
	return restored, err
}

// checkEmpty takes a database without rows for none, since any command makes one.
func checkEmpty(ctx context.Context, cfg *config.Config) error {
	place := "The PostgreSQL database in store.url"
	if cfg.Store.URL == "" {
		if place = cfg.Home; !hasSQLite(cfg.Home) {
			return nil
		}
	}
	db, err := store.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer db.Close()
	empty, err := db.IsEmpty(ctx)
	if err == nil && !empty {
		return refusal("%s already holds tasks or other state. Add --replace, which keeps that aside, or restore into another HALLEY_HOME with settings of its own.", place)
	}
	return err
}

func hasSQLite(home string) bool {
	return slices.ContainsFunc(store.SQLiteFiles(), func(name string) bool { return exists(filepath.Join(home, name)) })
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// install makes an unpacked archive the home's state.
func install(ctx context.Context, cfg, stage *config.Config, replace bool, restored *Restored) error {
	staged, err := store.Open(ctx, stage)
	if err != nil {
		return err
	}
	restored.Paused, err = pause(ctx, staged)
	if err := errors.Join(err, staged.Close()); err != nil {
		return err
	}
	target, err := chooseSettings(cfg, stage, restored)
	if err == nil && !replace && target.Store != cfg.Store {
		err = checkEmpty(ctx, target)
	}
	if err == nil {
		err = flush(stage.Home)
	}
	if err != nil {
		return err
	}
	change := &swap{home: cfg.Home, stage: stage.Home, aside: filepath.Join(cfg.Home, "before-restore-"+cfg.Now().Format("20060102-150405.000"))}
	if target.Store.URL != "" {
		err = change.intoPostgres(ctx, target)
	} else {
		err = change.intoSQLite(replace)
	}
	if err != nil {
		return errors.Join(err, change.undo())
	}
	if exists(change.aside) {
		restored.Aside = change.aside
	}
	syncPath(cfg.Home)
	return nil
}

// chooseSettings returns the settings that the home will have: its own if it has
// any, since they say where this machine's database and models are.
func chooseSettings(cfg, stage *config.Config, restored *Restored) (*config.Config, error) {
	theirs, err := os.ReadFile(stage.File())
	if errors.Is(err, fs.ErrNotExist) {
		return cfg, nil
	}
	if err != nil {
		return nil, err
	}
	if ours, err := os.ReadFile(cfg.File()); err == nil {
		if bytes.Equal(ours, theirs) {
			return cfg, os.Remove(stage.File())
		}
		restored.Settings = filepath.Join(cfg.Home, spareSettings)
		return cfg, os.Rename(stage.File(), filepath.Join(stage.Home, spareSettings))
	}
	loaded, err := config.Load(func(name string) string {
		if name == "HALLEY_HOME" {
			return stage.Home
		}
		return cfg.Env(name)
	})
	if err != nil {
		return nil, refusal("The backup's settings do not work here. Write %s, which may be empty and is then kept, and restore again. Their fault: %v", cfg.File(), err)
	}
	loaded.Home = cfg.Home
	return loaded, nil
}
