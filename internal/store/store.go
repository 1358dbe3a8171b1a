package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"

	"halley/internal/config"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound says that the owner has nothing with that id.
var ErrNotFound = errors.New("not found")

// Store is an open database.
type Store struct {
	cfg *config.Config
	// timersChanged has a value when the first timer may be due at another time.
	timersChanged chan struct{}
	writer        *sql.DB
	reader        *sql.DB
	// postgres is nil on SQLite.
	postgres *postgres
	// prepared holds the statements of every step, by their text. Parsing them
	// would cost SQLite more than running them.
	prepared map[string]*sql.Stmt
	reserve  reserve
	// files has a value while HoldFiles holds.
	files chan struct{}
}

// Open connects to the database that the settings name, and brings its schema
// up to date.
func Open(ctx context.Context, cfg *config.Config) (*Store, error) {
	open, dialect := openSQLite, goose.DialectSQLite3
	if cfg.Store.URL != "" {
		open, dialect = openPostgres, goose.DialectPostgres
	}
	// Even opening a database takes some space.
	(&reserve{home: cfg.Home}).releaseIfFull(nil)
	store, err := open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	store.attach(cfg)
	if err := store.Migrating(ctx, func() error { return store.migrate(ctx, dialect) }); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	store.prepared = map[string]*sql.Stmt{}
	for _, statement := range []string{advanceTask, insertEvent, enterCharge} {
		if store.prepared[statement], err = store.writer.PrepareContext(ctx, statement); err != nil {
			return nil, errors.Join(err, store.Close())
		}
	}
	return store, nil
}

func (s *Store) attach(cfg *config.Config) {
	s.cfg, s.reserve.home = cfg, cfg.Home
	s.timersChanged, s.files = make(chan struct{}, 1), make(chan struct{}, 1)
}

const versionsTable = "schema_versions"

func migrator(dialect goose.Dialect, db *sql.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, db, files, goose.WithTableName(versionsTable))
}

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	provider, err := migrator(dialect, s.writer)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("Halley's database cannot be read: %w", err)
	}
	if stored > known {
		return fmt.Errorf("A newer Halley wrote this database (schema %d; this one knows %d). Upgrade Halley to open it.", stored, known)
	}
	if stored == known {
		return nil
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("Halley's database could not be upgraded: %w", err)
	}
	return nil
}

// Close ends every connection.
func (s *Store) Close() error {
	if s.postgres != nil {
		return errors.Join(s.writer.Close(), s.postgres.close())
	}
	return errors.Join(s.reader.Close(), s.writer.Close())
}

// Tx is a transaction that writes.
type Tx struct {
	*sql.Tx
	store *Store
	// touchedTimers is set by whatever sets or clears a timer.
	touchedTimers *bool
}

// ExecContext runs a statement, in its prepared form if it has one.
func (tx Tx) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	if prepared := tx.store.prepared[statement]; prepared != nil {
		return tx.StmtContext(ctx, prepared).ExecContext(ctx, args...)
	}
	return tx.Tx.ExecContext(ctx, statement, args...)
}

// Write runs change in one transaction, which is on disk when Write returns. If
// the disk is full, it gives up the reserve and runs change once more.
func (s *Store) Write(ctx context.Context, change func(Tx) error) error {
	err := s.write(ctx, change)
	if err != nil && s.postgres == nil && s.reserve.releaseIfFull(err) {
		return s.reserve.explain(s.write(ctx, change))
	}
	return err
}

// HoldFiles keeps a backup and the removal of a task apart, since the backup
// would hold a log without its blobs.
func (s *Store) HoldFiles(ctx context.Context) (release func(), err error) {
	select {
	case s.files <- struct{}{}:
		return func() { <-s.files }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) write(ctx context.Context, change func(Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	touchedTimers := false
	if err := change(Tx{tx, s, &touchedTimers}); err != nil {
		return err
	}
	if touchedTimers {
		defer s.RingTimers()
	}
	return tx.Commit()
}

// Reader is for queries outside a transaction.
func (s *Store) Reader() *sql.DB { return s.reader }

// Now is the time as it reads back from the store.
func (s *Store) Now() time.Time { return s.cfg.Now() }

// Now is the store's time.
func (tx Tx) Now() time.Time { return tx.store.Now() }

// changed runs a statement and reports whether it touched a row.
func (tx Tx) changed(ctx context.Context, statement string, args ...any) (bool, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// Querier is a Tx or the Reader.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Row is one row of a result.
type Row interface{ Scan(into ...any) error }

// Collect scans every row of a query.
func Collect[T any](ctx context.Context, from Querier, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func notFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
