package store

import (
	"context"

	"halley/internal/event"
)

// Request is the row by which a request is found, and settled only once.
type Request struct {
	ID   string
	Task string
	Kind event.RequestKind
}

func (tx Tx) openRequest(ctx context.Context, task Task, request event.RequestOpened) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO requests (id, owner, task, kind) VALUES ($1, $2, $3, $4)",
		request.ID, task.Owner, task.ID, request.Kind)
	return err
}

// FindRequest returns the owner's one request whose id begins with prefix.
func (s *Store) FindRequest(ctx context.Context, owner, prefix string) (Request, error) {
	if !couldBeID(prefix) {
		return Request{}, ErrNotFound
	}
	scan := func(from row) (Request, error) {
		var request Request
		err := from.Scan(&request.ID, &request.Task, &request.Kind)
		return request, err
	}
	return only(collect(ctx, s.reader, scan,
		"SELECT id, task, kind FROM requests WHERE owner = $1 AND id LIKE $2 LIMIT 2", owner, prefix+"%"))
}

// SettleRequest closes a request, and reports whether it was still open.
func (tx Tx) SettleRequest(ctx context.Context, id string) (bool, error) {
	return tx.changed(ctx, "UPDATE requests SET settled = TRUE WHERE id = $1 AND NOT settled", id)
}
