package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pressly/goose/v3"

	"halley/internal/config"
)

// Table is one of Halley's own tables.
type Table struct {
	Name    string
	Columns []Column
}

// Column has the type that its migration declared.
type Column struct{ Name, Type string }

// NewRow returns a pointer for each column, which a row can be scanned or
// decoded from JSON into, and which means the same to both databases.
func (t Table) NewRow() []any {
	row := make([]any, len(t.Columns))
	for i, column := range t.Columns {
		switch column.Type {
		case "BIGINT", "INTEGER":
			row[i] = new(*int64)
		case "BOOLEAN":
			row[i] = new(*bool)
		case "DOUBLE PRECISION", "REAL":
			row[i] = new(*float64)
		case "BYTEA", "BLOB":
			row[i] = new(*[]byte)
		default:
			row[i] = new(*string)
		}
	}
	return row
}

// ColumnNames are in the order of a row.
func (t Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

func (t Table) columnList() string { return `"` + strings.Join(t.ColumnNames(), `", "`) + `"` }

// SchemaVersion is the number of this program's last migration.
func SchemaVersion() int64 {
	files, _ := migrations.ReadDir("migrations")
	number, _, _ := strings.Cut(files[len(files)-1].Name(), "_")
	version, _ := strconv.ParseInt(number, 10, 64)
	return version
}

// Tables returns the tables of a version of the schema, each after those that it
// refers to. It asks an empty database, because a real one has the queue's too.
func Tables(ctx context.Context, version int64) ([]Table, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if err := migrateTo(ctx, db, version); err != nil {
		return nil, err
	}
	names, err := Collect(ctx, db, scanID,
		"SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> $1 ORDER BY rowid", versionsTable)
	if err != nil {
		return nil, err
	}
	scanColumn := func(from Row) (column Column, err error) {
		err = from.Scan(&column.Name, &column.Type)
		return column, err
	}
	tables := make([]Table, len(names))
	for i, name := range names {
		tables[i].Name = name
		if tables[i].Columns, err = Collect(ctx, db, scanColumn, "SELECT name, upper(type) FROM pragma_table_info($1) ORDER BY cid", name); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func migrateTo(ctx context.Context, db *sql.DB, version int64) error {
	provider, err := migrator(goose.DialectSQLite3, db)
	if err == nil {
		_, err = provider.UpTo(ctx, version)
	}
	return err
}

// Snapshot reads the database as it was at one moment, while others write.
type Snapshot struct{ tx *sql.Tx }

// Snapshot calls read with a snapshot.
func (s *Store) Snapshot(ctx context.Context, read func(Snapshot) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if s.postgres != nil {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := s.reader.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return read(Snapshot{tx})
}

// TaskIDs returns the id of every owner's every task.
func (s Snapshot) TaskIDs(ctx context.Context) ([]string, error) {
	return Collect(ctx, s.tx, scanID, "SELECT id FROM tasks ORDER BY id")
}

// Rows calls visit with each row of a table, in the form of NewRow.
func (s Snapshot) Rows(ctx context.Context, table Table, visit func(row []any) error) error {
	rows, err := s.tx.QueryContext(ctx, fmt.Sprintf("SELECT %s FROM %q", table.columnList(), table.Name))
	if err != nil {
		return err
	}
	defer rows.Close()
	for row := table.NewRow(); rows.Next(); {
		if err := rows.Scan(row...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Insert adds the rows that supply gives to add, in the form of NewRow.
func (tx Tx) Insert(ctx context.Context, table Table, supply func(add func(row []any) error) error) error {
	places := make([]string, len(table.Columns))
	for i := range places {
		places[i] = "$" + strconv.Itoa(i+1)
	}
	insert, err := tx.PrepareContext(ctx, fmt.Sprintf("INSERT INTO %q (%s) VALUES (%s)", table.Name, table.columnList(), strings.Join(places, ", ")))
	if err != nil {
		return err
	}
	defer insert.Close()
	return supply(func(row []any) error {
		values := make([]any, len(row))
		for i, pointer := range row {
			if values[i], err = driver.DefaultParameterConverter.ConvertValue(pointer); err != nil {
				return err
			}
		}
		_, err := insert.ExecContext(ctx, values...)
		return err
	})
}

// CreateAt makes a SQLite database in cfg's home with an earlier schema, to be
// filled and closed. Open then brings it up to date.
func CreateAt(ctx context.Context, cfg *config.Config, version int64) (*Store, error) {
	store, err := openSQLite(ctx, cfg)
	if err != nil {
		return nil, err
	}
	store.attach(cfg)
	if err := store.Migrating(ctx, func() error { return migrateTo(ctx, store.writer, version) }); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// CopyFrom replaces every row with those of another store, at one stroke.
func (s *Store) CopyFrom(ctx context.Context, other *Store) error {
	tables, err := Tables(ctx, SchemaVersion())
	if err != nil {
		return err
	}
	return other.Snapshot(ctx, func(from Snapshot) error {
		return s.Write(ctx, func(tx Tx) error {
			for _, table := range slices.Backward(tables) {
				if _, err := tx.ExecContext(ctx, fmt.Sprintf("DELETE FROM %q", table.Name)); err != nil {
					return err
				}
			}
			for _, table := range tables {
				if err := tx.Insert(ctx, table, func(add func([]any) error) error { return from.Rows(ctx, table, add) }); err != nil {
					return fmt.Errorf("copy the table %s: %w", table.Name, err)
				}
			}
			return nil
		})
	})
}

// IsEmpty reports whether no table has a row.
func (s *Store) IsEmpty(ctx context.Context) (bool, error) {
	tables, err := Tables(ctx, SchemaVersion())
	for _, table := range tables {
		var used bool
		if err := s.reader.QueryRowContext(ctx, fmt.Sprintf("SELECT EXISTS (SELECT 1 FROM %q)", table.Name)).Scan(&used); err != nil || used {
			return false, err
		}
	}
	return err == nil, err
}
