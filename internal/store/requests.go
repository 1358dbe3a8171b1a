package store

import (
	"context"
	"encoding/json"

	"halley/internal/event"
)

// Request is the row by which a request is found, and settled only once.
type Request struct {
	event.RequestOpened
	Task    string
	Settled bool
}

const requestColumns = "id, kind, task, settled, data"

func scanRequest(from Row) (Request, error) {
	var request Request
	var data []byte
	if err := from.Scan(&request.ID, &request.Kind, &request.Task, &request.Settled, &data); err != nil {
		return request, err
	}
	err := json.Unmarshal(data, &request.RequestOpened)
	return request, err
}

func (tx Tx) openRequest(ctx context.Context, task Task, request event.RequestOpened) error {
	data, err := json.Marshal(request)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO requests (id, owner, task, kind, data, opened) VALUES ($1, $2, $3, $4, $5, $6)",
		request.ID, task.Owner, task.ID, request.Kind, string(data), tx.Now().UnixMicro())
	return err
}

// FindRequest returns the owner's one request whose id begins with prefix.
func (s *Store) FindRequest(ctx context.Context, owner, prefix string) (Request, error) {
	return FindByPrefix(ctx, s.reader, scanRequest, "SELECT "+requestColumns+" FROM requests", owner, prefix)
}

// OpenRequests returns all that wait for the owner, the oldest first.
func (s *Store) OpenRequests(ctx context.Context, owner string) ([]Request, error) {
	return Collect(ctx, s.reader, scanRequest,
		"SELECT "+requestColumns+" FROM requests WHERE owner = $1 AND NOT settled ORDER BY opened", owner)
}

// SettleRequest closes a request, and reports whether it was still open.
func (tx Tx) SettleRequest(ctx context.Context, id string) (bool, error) {
	return tx.changed(ctx, "UPDATE requests SET settled = TRUE WHERE id = $1 AND NOT settled", id)
}
