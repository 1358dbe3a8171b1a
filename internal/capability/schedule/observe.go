package schedule

import (
	"context"
	"errors"

	"halley/internal/event"
	"halley/internal/store"
)

// Observe notes how a run has come to rest, in the transaction that stores that.
func (s *Service) Observe(ctx context.Context, tx store.Tx, task store.Task, options event.Options, stored event.Event) error {
	if options.Schedule == "" {
		return nil
	}
	body, err := stored.Decode()
	if err != nil {
		return err
	}
	ended, hasEnded := body.(event.TaskEnded)
	if parked, waits := body.(event.TaskParked); waits {
		ended = event.TaskEnded{Status: event.Cancelled, Reason: parked.Reason} // as it stands if the task is removed now
	} else if !hasEnded {
		return nil
	}
	r, err := lock(ctx, tx, options.Schedule)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE schedule_runs SET status = $2, reason = $3, spent = (SELECT spent FROM tasks WHERE id = $1) WHERE task = $1",
			task.ID, ended.Status, storable(ended.Reason))
	}
	// An earlier run that the user has reopened hands nothing on.
	if err != nil || r.lastTask != task.ID {
		return err
	}
	if hasEnded {
		if err := handOn(ctx, tx, r, ended); err != nil {
			return err
		}
	}
	if r.state == Active && !r.slot.After(tx.Now()) {
		return tx.SetTimer(ctx, r.timer(slotTimer, r.slot))
	}
	return nil
}

// handOn keeps what the next run is to know of this one.
func handOn(ctx context.Context, tx store.Tx, r record, ended event.TaskEnded) error {
	if ended.Answer != "" {
		r.lastAnswer = storable(ended.Answer)
	}
	if _, err := tx.ExecContext(ctx, "UPDATE schedules SET unsaved = TRUE, last_answer = $2 WHERE id = $1", r.id, r.lastAnswer); err != nil {
		return err
	}
	if ended.Status == event.Done {
		if _, err := tx.ExecContext(ctx, "UPDATE watches SET handled = seen WHERE schedule = $1", r.id); err != nil {
			return err
		}
	}
	return tx.SetTimer(ctx, r.timer(keepTimer, tx.Now()))
}
