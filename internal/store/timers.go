package store

import (
	"context"
	"time"
)

// WakeTimer is the kind of timer whose key is the task that it wakes.
const WakeTimer = "wake"

// Timer is something to be done at a time. A kind has one for each key.
type Timer struct {
	Kind  string
	Key   string
	Owner string
	Due   time.Time
}

// SetTimer sets a timer, or moves the one with the same kind and key.
func (tx Tx) SetTimer(ctx context.Context, timer Timer) error {
	*tx.touchedTimers = true
	_, err := tx.ExecContext(ctx, `
		INSERT INTO timers (kind, key, owner, due) VALUES ($1, $2, $3, $4)
		ON CONFLICT (kind, key) DO UPDATE SET due = excluded.due`,
		timer.Kind, timer.Key, timer.Owner, timer.Due.UnixMicro())
	return err
}

// ClearTimer removes a timer, if it is set.
func (tx Tx) ClearTimer(ctx context.Context, kind, key string) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM timers WHERE kind = $1 AND key = $2", kind, key)
	return err
}

// TakeTimer clears a timer unless it has been moved, and reports whether it did.
func (tx Tx) TakeTimer(ctx context.Context, timer Timer) (bool, error) {
	return tx.changed(ctx, "DELETE FROM timers WHERE kind = $1 AND key = $2 AND due = $3", timer.Kind, timer.Key, timer.Due.UnixMicro())
}

// Timers returns the timers that are due first.
func (s *Store) Timers(ctx context.Context, limit int) ([]Timer, error) {
	scan := func(from Row) (Timer, error) {
		var timer Timer
		var due int64
		err := from.Scan(&timer.Kind, &timer.Key, &timer.Owner, &due)
		timer.Due = timeOf(due)
		return timer, err
	}
	return Collect(ctx, s.reader, scan, "SELECT kind, key, owner, due FROM timers ORDER BY due LIMIT $1", limit)
}

// RingTimers has the timers looked at again, as after a change of the clock.
func (s *Store) RingTimers() {
	select {
	case s.timersChanged <- struct{}{}:
	default:
	}
}

// TimersChanged has one receiver, which RingTimers wakes.
func (s *Store) TimersChanged() <-chan struct{} { return s.timersChanged }
