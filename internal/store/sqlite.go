package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"

	"halley/internal/config"
)

const (
	sqliteFile    = "halley.db"
	sqliteReaders = 4
	busyTimeout   = "_pragma=busy_timeout(10000)"
	// A short write-ahead log is soon reused, and a file that does not grow syncs faster.
	writerOptions = busyTimeout + "&_pragma=wal_autocheckpoint(256)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)&_txlock=immediate"
	readerOptions = busyTimeout + "&_pragma=query_only(1)"
)

func openSQLite(ctx context.Context, cfg *config.Config) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(cfg.Home, sqliteFile))
	if err == nil {
		err = createPrivate(path)
	}
	if err != nil {
		return nil, fmt.Errorf("Halley cannot keep its state in %s: %w. Set HALLEY_HOME to a folder that you can write.", cfg.Home, err)
	}
	// It is as durable as fsync and quicker. Systems that lack it keep their own way.
	_, _ = sqlite.Fdatasync(true)
	address := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
	writer, err := sql.Open("sqlite", address+"?"+writerOptions)
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader, err := sql.Open("sqlite", address+"?"+readerOptions)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader.SetMaxOpenConns(sqliteReaders)
	reader.SetMaxIdleConns(sqliteReaders)
	reader.SetConnMaxIdleTime(time.Minute)
	store := &Store{writer: writer, reader: reader}
	if _, err := writer.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		_ = store.Close()
		if FreeSpace(cfg.Home) < noSpace {
			return nil, fmt.Errorf("The disk that holds %s is full. Free some space and try again: %w", cfg.Home, err)
		}
		return nil, fmt.Errorf("Halley's database %s cannot be opened: %w. Put back a backup with `halley restore --replace`, or move it away to start afresh.", path, err)
	}
	return store, nil
}

// SQLiteFiles are the names of the database's files in a home.
func SQLiteFiles() []string { return []string{sqliteFile + "-wal", sqliteFile + "-shm", sqliteFile} }

// createPrivate makes the file before SQLite does, which would let others read it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// SQLite returns the one connection that writes, or nil on PostgreSQL.
func (s *Store) SQLite() *sql.DB {
	if s.postgres != nil {
		return nil
	}
	return s.writer
}

// Migrating runs start-up work whose transactions need not each wait for the
// disk: a power cut can only undo them whole, and the next start repeats them.
// Nothing else may write meanwhile.
func (s *Store) Migrating(ctx context.Context, migrate func() error) error {
	if s.postgres != nil {
		return migrate()
	}
	if _, err := s.writer.ExecContext(ctx, "PRAGMA synchronous = NORMAL"); err != nil {
		return err
	}
	err := migrate()
	_, restored := s.writer.ExecContext(ctx, "PRAGMA synchronous = FULL")
	return errors.Join(err, restored)
}

// scrub empties the write-ahead log, which still holds deleted rows.
func (s *Store) scrub(ctx context.Context) error {
	if s.postgres != nil {
		return nil
	}
	_, err := s.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return err
}
