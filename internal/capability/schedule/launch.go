package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"halley/internal/event"
	"halley/internal/store"
)

// keptRuns is the length of a schedule's history.
const keptRuns = 1000

// start is a run that is about to begin.
type start struct {
	Run
	// fillsSlot is set if the run uses up the schedule's slot, which moves to next.
	fillsSlot bool
	next      time.Time
	sight     sight
}

// RunNow starts a run out of turn, and returns its task. A watcher makes a
// check, and unless this is a trial returns "" if nothing has changed.
func (s *Service) RunNow(ctx context.Context, owner, id string, trial bool) (task string, err error) {
	found, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return "", err
	}
	err = s.holding(ctx, owner, found.id, func(r record) error {
		last, err := s.openRun(ctx, r)
		if err != nil {
			return err
		}
		if last != nil {
			return conflict("The last run, task %s, is still %s. `halley resume %[1]s` follows it, and `halley cancel %[1]s` ends it.", last.ID, last.Status)
		}
		begun := start{Run: Run{Cause: ByHand, Due: s.DB.Now(), Started: s.DB.Now()}}
		if trial {
			begun.Cause = AsTrial
		}
		if r.Watches() {
			begun.sight, err = s.check(ctx, r)
			if err == nil && begun.sight.fault != "" {
				err = conflict("The check failed: %s", begun.sight.fault)
			}
			if err != nil || !trial && !begun.sight.changed() {
				return err
			}
		}
		task, err = s.launch(ctx, r, begun)
		return err
	})
	if errors.Is(err, errOvertaken) {
		err = conflict("Schedule %s was changed meanwhile, and no run was started. Try again.", found.id)
	}
	return task, err
}

// launch creates a run's task, in the transaction that moves the timer on.
func (s *Service) launch(ctx context.Context, r record, begun start) (string, error) {
	if err := s.collect(ctx, r); err != nil {
		return "", err
	}
	previous, err := s.storedRuns(ctx, r, 1)
	if err != nil {
		return "", err
	}
	options := r.Options
	options.Schedule, options.Trial = r.id, begun.Cause == AsTrial
	if options.Trial { // whose purpose is to ask, whatever later runs do with a request
		options.OnRequest = event.WaitOnRequest
	}
	opening := func(task string) ([]event.Message, error) { return s.open(r, begun, previous, task) }
	return s.Tasks.Launch(ctx, r.owner, event.TaskCreated{Goal: r.Goal, Options: options}, opening, func(tx store.Tx, task string) error {
		// A task that is removed while it works leaves this status behind.
		begun.Task, begun.Status = task, event.Cancelled
		if err := begun.enter(ctx, tx, r); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "UPDATE schedules SET last_task = $2, unsaved = FALSE WHERE id = $1", r.id, task); err != nil {
			return err
		}
		if r.Watches() {
			_, err := tx.ExecContext(ctx, "UPDATE watches SET seen = $2 WHERE schedule = $1", r.id, begun.sight.now)
			return err
		}
		if begun.Missed == 0 {
			return nil
		}
		return s.tell(ctx, tx, r, missedRuns, fmt.Sprintf(
			"%s had no run, because Halley was not running or the run before had not ended. Task %s has started now, for %s, and makes up for all of them.",
			missedSlots(r, begun.Missed), task, spoken(begun.Due.In(r.location()))))
	})
}

func missedSlots(r record, count int) string {
	first := spoken(r.slot.In(r.location()))
	if count == 1 {
		return "The slot of " + first
	}
	return fmt.Sprintf("The %d slots from %s on", count, first)
}

// recordFailure uses up a slot whose task could not be created. Trying again
// at once would fail in the same way, unseen.
func (s *Service) recordFailure(ctx context.Context, r record, begun start, cause error) error {
	begun.Status, begun.Reason = event.Failed, storable(cause.Error())
	previous, err := s.storedRuns(ctx, r, 1)
	if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx store.Tx) error {
		// A watcher meets the same change at every check, and says so once.
		if err := begun.enter(ctx, tx, r); err != nil || r.Watches() && len(previous) > 0 && previous[0].Reason == begun.Reason {
			return err
		}
		return s.tell(ctx, tx, r, failedStart, fmt.Sprintf("The run of %s could not start: %s\n\n`halley schedule run %s` tries again.",
			spoken(begun.Due.In(r.location())), begun.Reason, r.id))
	})
}

// claim makes sure that nothing else has used the slot, and moves it on.
func (b start) claim(ctx context.Context, tx store.Tx, r record) error {
	if err := r.unchanged(ctx, tx); err != nil || !b.fillsSlot {
		return err
	}
	return setSlot(ctx, tx, r, b.next)
}

// enter is claim for a run that goes into the history.
func (b start) enter(ctx context.Context, tx store.Tx, r record) error {
	if err := b.claim(ctx, tx, r); err != nil {
		return err
	}
	if err := tx.QueryRowContext(ctx, "SELECT COALESCE(MAX(number), 0) + 1 FROM schedule_runs WHERE schedule = $1", r.id).Scan(&b.Number); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO schedule_runs (schedule, number, owner, task, cause, due, started, missed, status, reason)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		r.id, b.Number, r.owner, b.Task, b.Cause, b.Due.UnixMicro(), b.Started.UnixMicro(), b.Missed, b.Status, b.Reason)
	if err == nil {
		_, err = tx.ExecContext(ctx, "DELETE FROM schedule_runs WHERE schedule = $1 AND number <= $2", r.id, b.Number-keptRuns)
	}
	return err
}
