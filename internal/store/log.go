package store

import (
	"context"
	"encoding/json"
	"fmt"

	"halley/internal/event"
)

const (
	eventColumns = "task, seq, at, agent, type, version, data"
	eventValues  = " (owner, " + eventColumns + ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
	insertEvent  = "INSERT INTO events" + eventValues
	insertMail   = "INSERT INTO inbox" + eventValues
	// eventPage bounds the memory and the time for which a read holds a connection.
	eventPage = 256
)

func scanEvent(from Row) (event.Event, error) {
	var e event.Event
	var at int64
	var data []byte
	err := from.Scan(&e.Task, &e.Seq, &at, &e.Agent, &e.Type, &e.Version, &data)
	e.Time, e.Data = timeOf(at), data
	return e, err
}

// Encode gives a draft the form in which it is stored.
func (s *Store) Encode(task string, seq int64, draft event.Draft) (event.Event, error) {
	data, err := json.Marshal(draft.Body)
	if err != nil {
		return event.Event{}, fmt.Errorf("encode a %s event: %w", draft.Body.Type(), err)
	}
	return event.Event{
		Task: task, Seq: seq, Time: s.Now(), Agent: draft.Agent,
		Type: draft.Body.Type(), Version: event.Version, Data: data,
	}, nil
}

func (tx Tx) insert(ctx context.Context, statement, owner string, e event.Event) error {
	_, err := tx.ExecContext(ctx, statement, owner, e.Task, e.Seq, e.Time.UnixMicro(), e.Agent, e.Type, e.Version, string(e.Data))
	return err
}

// Events calls visit for each event of a task after one seq and through another.
func (s *Store) Events(ctx context.Context, task string, after, through int64, visit func(event.Event) error) error {
	for after < through {
		last := min(after+eventPage, through)
		page, err := Collect(ctx, s.reader, scanEvent,
			"SELECT "+eventColumns+" FROM events WHERE task = $1 AND seq > $2 AND seq <= $3 ORDER BY seq", task, after, last)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			return ErrNotFound
		}
		for _, e := range page {
			if err := visit(e); err != nil {
				return err
			}
		}
		after = last
	}
	return nil
}

// Knock is mail that says nothing and is never appended. It keeps an activation
// that has already looked at its waiting calls from releasing the task.
type Knock struct{}

// Type implements event.Body.
func (Knock) Type() string { return "knock" }

// Post marks a task as running and leaves events for its activation to append,
// or a Knock if there are none.
func (tx Tx) Post(ctx context.Context, task string, drafts ...event.Draft) error {
	if len(drafts) == 0 {
		drafts = []event.Draft{{Body: Knock{}}}
	}
	var owner string
	err := tx.QueryRowContext(ctx, "UPDATE tasks SET status = $2, updated = $3 WHERE id = $1 RETURNING owner",
		task, event.Running, tx.Now().UnixMicro()).Scan(&owner)
	if err != nil {
		return notFound(err)
	}
	var last int64
	if err := tx.QueryRowContext(ctx, "SELECT COALESCE(MAX(seq), 0) FROM inbox WHERE task = $1", task).Scan(&last); err != nil {
		return err
	}
	for _, draft := range drafts {
		last++
		e, err := tx.store.Encode(task, last, draft)
		if err != nil {
			return err
		}
		if err := tx.insert(ctx, insertMail, owner, e); err != nil {
			return err
		}
	}
	return nil
}

// Inbox returns what was posted to a task and not yet taken. Each event's Seq
// is its place in the inbox.
func (s *Store) Inbox(ctx context.Context, task string) ([]event.Event, error) {
	return Collect(ctx, s.reader, scanEvent, "SELECT "+eventColumns+" FROM inbox WHERE task = $1 ORDER BY seq", task)
}

// CopyLog gives a new task the beginning of another's log.
func (tx Tx) CopyLog(ctx context.Context, from, to string, through int64) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO events (task, seq, owner, at, agent, type, version, data)
		SELECT CAST($2 AS TEXT), seq, owner, at, agent, type, version, data FROM events WHERE task = $1 AND seq <= $3`,
		from, to, through)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE tasks SET seq = $2 WHERE id = $1", to, through)
	}
	return err
}
