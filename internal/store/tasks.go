package store

import (
	"context"
	"strings"
	"time"

	"halley/internal/event"
)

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
	// Schedule is the schedule that it is a run of, if any.
	Schedule string
}

const taskColumns = "id, owner, goal, status, created, updated, seq, spent, schedule"

func scanTask(from Row) (Task, error) {
	var task Task
	var created, updated int64
	err := from.Scan(&task.ID, &task.Owner, &task.Goal, &task.Status, &created, &updated, &task.Seq, &task.Spent, &task.Schedule)
	task.Created, task.Updated = timeOf(created), timeOf(updated)
	return task, notFound(err)
}

func scanID(from Row) (string, error) {
	var id string
	err := from.Scan(&id)
	return id, err
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// CreateTask adds a task whose log is empty.
func (tx Tx) CreateTask(ctx context.Context, id, owner, goal, schedule string) error {
	// PostgreSQL's text holds no NUL. The log keeps the goal as it was.
	goal = strings.ToValidUTF8(strings.ReplaceAll(goal, "\x00", " "), "\uFFFD")
	_, err := tx.ExecContext(ctx,
		"INSERT INTO tasks (id, owner, goal, status, created, updated, schedule) VALUES ($1, $2, $3, $4, $5, $5, $6)",
		id, owner, goal, event.Running, tx.Now().UnixMicro(), schedule)
	return err
}

// LockTask returns a task, which no one else changes until the transaction ends.
func (tx Tx) LockTask(ctx context.Context, id string) (Task, error) {
	return scanTask(tx.QueryRowContext(ctx, "UPDATE tasks SET seq = seq WHERE id = $1 RETURNING "+taskColumns, id))
}

// FindTask returns the owner's one task whose id begins with prefix.
func (s *Store) FindTask(ctx context.Context, owner, prefix string) (Task, error) {
	return FindByPrefix(ctx, s.reader, scanTask, "SELECT "+taskColumns+" FROM tasks", owner, prefix)
}

// Tasks returns the owner's newest tasks.
func (s *Store) Tasks(ctx context.Context, owner string, limit int) ([]Task, error) {
	return Collect(ctx, s.reader, scanTask,
		"SELECT "+taskColumns+" FROM tasks WHERE owner = $1 ORDER BY created DESC LIMIT $2", owner, limit)
}

// Running returns the ids of all tasks that have work to do.
func (s *Store) Running(ctx context.Context) ([]string, error) {
	return Collect(ctx, s.reader, scanID, "SELECT id FROM tasks WHERE status = $1", event.Running)
}

// DeleteTask removes a task and all that is stored about it but its spending.
func (s *Store) DeleteTask(ctx context.Context, id string) error {
	err := s.Write(ctx, func(tx Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM tasks WHERE id = $1", id); err != nil {
			return err
		}
		return tx.ClearTimer(ctx, WakeTimer, id)
	})
	if err != nil {
		return err
	}
	return s.scrub(ctx)
}
