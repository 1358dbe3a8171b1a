package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"halley/internal/config"
)

const (
	// serverLock is the advisory lock of the one server that uses a database.
	serverLock       = 1757
	lockNotAvailable = "55P03"
	minConnections   = 10
)

var urlSetting = config.Key{"store", "url"}

type postgres struct {
	pool *pgxpool.Pool
	// lock is the session that holds serverLock.
	lock *pgx.Conn
}

func openPostgres(ctx context.Context, cfg *config.Config) (*Store, error) {
	settings, err := pgxpool.ParseConfig(cfg.Store.URL)
	if err != nil {
		return nil, cfg.ErrorAt(urlSetting, "store.url cannot be read: %v", err)
	}
	settings.MaxConns = max(settings.MaxConns, minConnections)
	settings.ConnConfig.ConnectTimeout = cmp.Or(settings.ConnConfig.ConnectTimeout, 10*time.Second)
	lock, err := lockDatabase(ctx, cfg, settings.ConnConfig)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), settings)
	if err != nil {
		return nil, errors.Join(err, lock.Close(ctx))
	}
	db := stdlib.OpenDBFromPool(pool)
	return &Store{writer: db, reader: db, postgres: &postgres{pool: pool, lock: lock}}, nil
}

// lockDatabase keeps a second server out, because workspaces and blobs are on
// the first one's disk. It waits a little for a server that has just died.
func lockDatabase(ctx context.Context, cfg *config.Config, settings *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return nil, cfg.ErrorAt(urlSetting, "Halley cannot reach its PostgreSQL database. Start it, or correct store.url: %v", err)
	}
	_, err = conn.Exec(ctx, fmt.Sprintf("SET lock_timeout = '2s'; SELECT pg_advisory_lock(%d)", serverLock))
	if err == nil {
		return conn, nil
	}
	_ = conn.Close(ctx)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == lockNotAvailable {
		return nil, errors.New("Another Halley server uses this PostgreSQL database. Stop it, or give this one a database of its own.")
	}
	return nil, err
}

func (p *postgres) close() error {
	p.pool.Close()
	return p.lock.Close(context.Background())
}

// Postgres returns the pool of connections, or nil on SQLite.
func (s *Store) Postgres() *pgxpool.Pool {
	if s.postgres == nil {
		return nil
	}
	return s.postgres.pool
}
