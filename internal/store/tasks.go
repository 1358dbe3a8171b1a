package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"halley/internal/event"
)

// ErrAmbiguous says that a prefix begins more than one id.
var ErrAmbiguous = errors.New("ambiguous id")

// Task is the row that lists a task. Its log is the truth about the rest.
type Task struct {
	ID      string
	Owner   string
	Goal    string
	Status  event.Status
	Created time.Time
	Updated time.Time
	// Seq is the last event of the log.
	Seq   int64
	Spent Money
}

const taskColumns = "id, owner, goal, status, created, updated, seq, spent"

func scanTask(from row) (Task, error) {
	var task Task
	var created, updated int64
	err := from.Scan(&task.ID, &task.Owner, &task.Goal, &task.Status, &created, &updated, &task.Seq, &task.Spent)
	task.Created, task.Updated = timeOf(created), timeOf(updated)
	return task, notFound(err)
}

func scanID(from row) (string, error) {
	var id string
	err := from.Scan(&id)
	return id, err
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// Now is the time as it reads back from the store.
func Now() time.Time { return timeOf(time.Now().UnixMicro()) }

// CreateTask adds a task whose log is empty.
func (tx Tx) CreateTask(ctx context.Context, id, owner, goal string) error {
	// PostgreSQL's text holds no NUL. The log keeps the goal as it was.
	goal = strings.ToValidUTF8(strings.ReplaceAll(goal, "\x00", " "), "\uFFFD")
	_, err := tx.ExecContext(ctx,
		"INSERT INTO tasks (id, owner, goal, status, created, updated) VALUES ($1, $2, $3, $4, $5, $5)",
		id, owner, goal, event.Running, Now().UnixMicro())
	return err
}

// LockTask returns a task, which no one else changes until the transaction ends.
func (tx Tx) LockTask(ctx context.Context, id string) (Task, error) {
	return scanTask(tx.QueryRowContext(ctx, "UPDATE tasks SET seq = seq WHERE id = $1 RETURNING "+taskColumns, id))
}

// FindTask returns the owner's one task whose id begins with prefix.
func (s *Store) FindTask(ctx context.Context, owner, prefix string) (Task, error) {
	if !couldBeID(prefix) {
		return Task{}, ErrNotFound
	}
	task, err := scanTask(s.reader.QueryRowContext(ctx,
		"SELECT "+taskColumns+" FROM tasks WHERE id = $1 AND owner = $2", prefix, owner))
	if !errors.Is(err, ErrNotFound) {
		return task, err
	}
	return only(collect(ctx, s.reader, scanTask,
		"SELECT "+taskColumns+" FROM tasks WHERE owner = $1 AND id LIKE $2 LIMIT 2", owner, prefix+"%"))
}

// couldBeID also keeps LIKE's wildcards out of a prefix.
func couldBeID(prefix string) bool {
	return prefix != "" && strings.Trim(prefix, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func only[T any](matches []T, err error) (T, error) {
	var none T
	switch {
	case err != nil:
		return none, err
	case len(matches) == 0:
		return none, ErrNotFound
	case len(matches) > 1:
		return none, ErrAmbiguous
	}
	return matches[0], nil
}

// Tasks returns the owner's newest tasks.
func (s *Store) Tasks(ctx context.Context, owner string, limit int) ([]Task, error) {
	return collect(ctx, s.reader, scanTask,
		"SELECT "+taskColumns+" FROM tasks WHERE owner = $1 ORDER BY created DESC LIMIT $2", owner, limit)
}

// Running returns the ids of all tasks that have work to do.
func (s *Store) Running(ctx context.Context) ([]string, error) {
	return collect(ctx, s.reader, scanID, "SELECT id FROM tasks WHERE status = $1", event.Running)
}

// DeleteTask removes a task and all that is stored about it but its spending.
func (s *Store) DeleteTask(ctx context.Context, id string) error {
	err := s.Write(ctx, func(tx Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM tasks WHERE id = $1", id); err != nil {
			return err
		}
		return tx.clearTimer(ctx, id)
	})
	if err != nil {
		return err
	}
	return s.scrub(ctx)
}
