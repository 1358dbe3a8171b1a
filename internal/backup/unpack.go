package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"halley/internal/capability/schedule"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// unpack makes a home on SQLite of an archive, in an empty folder.
func unpack(ctx context.Context, r *reader, stage *config.Config) (Summary, error) {
	db, err := store.CreateAt(ctx, stage, r.head.Schema)
	if err != nil {
		return Summary{}, err
	}
	if err := errors.Join(unpackTables(ctx, r, db), db.Close()); err != nil {
		return Summary{}, err
	}
	if err := unpackFiles(r, stage.Home); err != nil {
		return Summary{}, err
	}
	return r.finish()
}

func unpackTables(ctx context.Context, r *reader, db *store.Store) error {
	tables, err := store.Tables(ctx, r.head.Schema)
	for err == nil && strings.HasPrefix(r.entry.Name, tablesFolder) {
		at := slices.IndexFunc(tables, func(table store.Table) bool { return tablesFolder+table.Name == path.Dir(r.entry.Name) })
		if at < 0 || r.entry.Size > maxPart {
			return damaged(fmt.Errorf("%q has no place in it", r.entry.Name))
		}
		if err = unpackPart(ctx, r, db, tables[at]); err == nil {
			err = r.next()
		}
	}
	return err
}

func unpackPart(ctx context.Context, r *reader, db *store.Store, table store.Table) error {
	// A write that meets a full disk is tried again, which a stream would not bear.
	part, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	err = db.Write(ctx, func(tx store.Tx) error {
		return tx.Insert(ctx, table, func(add func([]any) error) error { return decodeRows(part, table, add) })
	})
	if err != nil && !store.IsFull(err) {
		return damaged(fmt.Errorf("%s: %w", r.entry.Name, err))
	}
	return err
}

func decodeRows(part []byte, table store.Table, add func([]any) error) error {
	lines := json.NewDecoder(bytes.NewReader(part))
	var columns []string
	if err := lines.Decode(&columns); err != nil || !slices.Equal(columns, table.ColumnNames()) {
		return errors.New("its columns are not those of its schema")
	}
	for lines.More() {
		row := table.NewRow()
		if err := lines.Decode(&row); err != nil || len(row) != len(columns) {
			return errors.New("a row does not fit its columns")
		}
		if err := add(row); err != nil {
			return err
		}
	}
	return nil
}

func unpackFiles(r *reader, home string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	filler := sandbox.NewFiller(root, commandsOwn)
	for strings.HasPrefix(r.entry.Name, homeFolder) {
		entry, ok := entryOf(r.entry)
		if !ok {
			return refusal("The backup holds %.200q, which is not a file of a home or could lead out of one.", r.entry.Name)
		}
		err := filler.Add(entry, r)
		if errors.Is(err, sandbox.ErrOutOfPlace) || errors.Is(err, fs.ErrExist) {
			return damaged(err)
		}
		if err != nil {
			return err
		}
		if err := r.next(); err != nil {
			return err
		}
	}
	return filler.Finish()
}

func entryOf(header *tar.Header) (entry sandbox.Entry, ok bool) {
	name := strings.TrimSuffix(strings.TrimPrefix(header.Name, homeFolder), "/")
	entry = sandbox.Entry{Name: name, Mode: fs.FileMode(header.Mode) & fs.ModePerm, Modified: header.ModTime, Target: header.Linkname}
	if !filepath.IsLocal(name) || path.Clean(name) != name {
		return entry, false
	}
	top, _, below := strings.Cut(name, "/")
	inTree := top == tasksFolder || top == schedulesFolder
	switch header.Typeflag {
	case tar.TypeDir:
		entry.Mode |= fs.ModeDir
		return entry, inTree
	case tar.TypeSymlink:
		entry.Mode |= fs.ModeSymlink
		return entry, mayBeLink(name)
	case tar.TypeReg:
		return entry, inTree && below || name == settingsName || name == keyName
	}
	return entry, false
}

// pause stops all that could repeat what has happened since the backup was made,
// and returns the tasks that it paused.
func pause(ctx context.Context, db *store.Store) (tasks []string, err error) {
	err = db.Write(ctx, func(tx store.Tx) error {
		if tasks, err = tx.OpenTasks(ctx); err != nil {
			return err
		}
		for _, task := range tasks {
			if err := tx.Post(ctx, task, event.Draft{Agent: event.Main, Body: event.TaskRestored{}}); err != nil {
				return err
			}
		}
		if err := schedule.PauseAll(ctx, tx); err != nil {
			return err
		}
		return notify.HoldAll(ctx, tx)
	})
	return append([]string{}, tasks...), err
}
