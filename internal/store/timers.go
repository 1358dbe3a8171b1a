package store

import (
	"context"
	"time"
)

// wakeTimer is the kind of timer whose key is the task that it wakes.
const wakeTimer = "wake"

func (tx Tx) setTimer(ctx context.Context, task Task, due time.Time) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO timers (kind, key, owner, due) VALUES ($1, $2, $3, $4)
		ON CONFLICT (kind, key) DO UPDATE SET due = excluded.due`,
		wakeTimer, task.ID, task.Owner, due.UnixMicro())
	return err
}

func (tx Tx) clearTimer(ctx context.Context, task string) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM timers WHERE kind = $1 AND key = $2", wakeTimer, task)
	return err
}

// NextTimer returns the task whose timer is due first, and when. It returns
// ErrNotFound if none is set.
func (s *Store) NextTimer(ctx context.Context) (task string, due time.Time, err error) {
	var micros int64
	err = s.reader.QueryRowContext(ctx, "SELECT key, due FROM timers WHERE kind = $1 ORDER BY due LIMIT 1", wakeTimer).Scan(&task, &micros)
	return task, timeOf(micros), notFound(err)
}

// TakeTimer clears a task's timer if it is due, and reports whether it was.
func (tx Tx) TakeTimer(ctx context.Context, task string) (bool, error) {
	return tx.changed(ctx, "DELETE FROM timers WHERE kind = $1 AND key = $2 AND due <= $3", wakeTimer, task, Now().UnixMicro())
}
