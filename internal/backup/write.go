package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"halley/internal/config"
	"halley/internal/store"
)

// Source is the running Halley that backups are made of.
type Source struct {
	Config *config.Config
	Store  *store.Store
	// Key returns the vault's key, or "" if it has none.
	Key func(context.Context) (string, error)
}

// Backup returns the function that writes an archive. One that fails in
// mid-course has no end, and cannot be restored.
func (s Source) Backup(ctx context.Context, withKey bool) (write func(io.Writer) error, err error) {
	var key string
	if withKey {
		if key, err = s.Key(ctx); err != nil {
			return nil, err
		}
	}
	return func(to io.Writer) error {
		packed, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // The level is valid.
		w := &writer{Source: s, tar: tar.NewWriter(packed), summary: Summary{Created: s.Store.Now(), Flaws: []Flaw{}}}
		if err := w.addAll(ctx, key); err != nil {
			return err
		}
		return errors.Join(w.addJSON(tailName, w.summary), w.tar.Close(), packed.Close())
	}, nil
}

type writer struct {
	Source
	tar     *tar.Writer
	summary Summary
}

// addAll takes the rows first. A blob is stored before the event that names it,
// so every blob that those rows name is there to be found afterwards.
func (w *writer) addAll(ctx context.Context, key string) error {
	if err := w.addJSON(headName, head{Format: format, Schema: store.SchemaVersion(), Created: w.summary.Created}); err != nil {
		return err
	}
	release, err := w.Store.HoldFiles(ctx)
	if err != nil {
		return err
	}
	defer release()
	tasks, err := w.addTables(ctx)
	if err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	if err := w.addSettings(key); err != nil {
		return err
	}
	if err := w.addTree(ctx, schedulesFolder); err != nil {
		return err
	}
	if err := w.tar.WriteHeader(&tar.Header{Name: homeFolder + tasksFolder + "/", Mode: 0o700, ModTime: w.summary.Created}); err != nil {
		return err
	}
	for _, task := range tasks {
		if err := w.addTree(ctx, tasksFolder+"/"+task); err != nil {
			return err
		}
	}
	w.summary.Tasks = len(tasks)
	return nil
}

func (w *writer) addTables(ctx context.Context) (tasks []string, err error) {
	tables, err := store.Tables(ctx, store.SchemaVersion())
	if err != nil {
		return nil, err
	}
	err = w.Store.Snapshot(ctx, func(snapshot store.Snapshot) error {
		for _, table := range tables {
			rows, err := w.addTable(ctx, snapshot, table)
			if err != nil {
				return err
			}
			if table.Name == "secrets" {
				w.summary.Secrets = rows
			}
		}
		tasks, err = snapshot.TaskIDs(ctx)
		return err
	})
	return tasks, err
}

func (w *writer) addTable(ctx context.Context, snapshot store.Snapshot, table store.Table) (rows int, err error) {
	var part bytes.Buffer
	lines, parts := json.NewEncoder(&part), 0
	lines.SetEscapeHTML(false)
	endPart := func() error {
		defer part.Reset()
		parts++
		return w.addBytes(fmt.Sprintf("%s%s/%06d.jsonl", tablesFolder, table.Name, parts), part.Bytes())
	}
	err = snapshot.Rows(ctx, table, func(row []any) error {
		rows++
		if part.Len() == 0 {
			_ = lines.Encode(table.ColumnNames()) // Any list of strings can be encoded.
		}
		if err := lines.Encode(row); err != nil || part.Len() < partSize {
			return err
		}
		return endPart()
	})
	if err != nil || part.Len() == 0 {
		return rows, err
	}
	return rows, endPart()
}

func (w *writer) addSettings(key string) error {
	settings, err := os.ReadFile(w.Config.File())
	if err == nil {
		err = w.addBytes(homeFolder+settingsName, settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if w.summary.HasKey = key != ""; !w.summary.HasKey {
		return nil
	}
	return w.addBytes(homeFolder+keyName, []byte(key+"\n"))
}

func (w *writer) addJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.addBytes(name, append(text, '\n'))
}

func (w *writer) addBytes(name string, content []byte) error {
	err := w.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: w.summary.Created})
	if err == nil {
		_, err = w.tar.Write(content)
	}
	return err
}
