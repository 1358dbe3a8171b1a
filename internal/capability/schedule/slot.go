package schedule

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"halley/internal/event"
	"halley/internal/store"
)

const (
	// patience is how long a slot waits for a run that sleeps, or for a trial
	// that the user is seeing through.
	patience = time.Hour
	// lookAgain bounds the delay if a run ends unobserved, as by being removed.
	lookAgain = 30 * time.Second
	// tryAgain is the pause after a full disk, or a repository that cannot be fetched.
	tryAgain = time.Minute
	// maxStarts bounds the tries for the latter.
	maxStarts = 10
)

// errOvertaken rolls back a run whose schedule has changed since it was read.
var errOvertaken = errors.New("the schedule has changed")

// atSlot starts the run that is due, once the one before is out of the way.
func (s *Service) atSlot(ctx context.Context, timer store.Timer) error {
	err := s.holdingFor(ctx, timer, func(r record) error {
		if r.state != Active || r.slot.After(s.DB.Now()) {
			return s.DB.Write(ctx, func(tx store.Tx) error { return resetTimer(ctx, tx, r.id) })
		}
		return s.fillSlot(ctx, r)
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

func resetTimer(ctx context.Context, tx store.Tx, id string) error {
	r, err := lock(ctx, tx, id)
	if err != nil {
		return err
	}
	if r.state != Active {
		return tx.ClearTimer(ctx, slotTimer, id)
	}
	return tx.SetTimer(ctx, r.timer(slotTimer, r.slot))
}

func (s *Service) fillSlot(ctx context.Context, r record) error {
	last, err := s.openRun(ctx, r)
	if err != nil {
		return err
	}
	if last != nil {
		if stalled, err := s.stalled(ctx, r, *last); err != nil || !stalled {
			return errors.Join(err, s.putOff(ctx, r, last.Status))
		}
	}
	start, err := r.startAt(s.DB.Now())
	if err != nil {
		return err
	}
	if r.Watches() {
		if start.sight, err = s.check(ctx, r); err != nil {
			return err
		}
		if start.Cause, start.Missed = OnChange, 0; !start.sight.changed() {
			return s.DB.Write(ctx, func(tx store.Tx) error { return start.claim(ctx, tx, r) })
		}
	}
	if last != nil {
		reason := fmt.Sprintf("This run of schedule %s was still waiting when the next was due, on %s, and has given way to it.", r.id, spoken(start.Due.In(r.location())))
		if err := s.Tasks.Stop(ctx, r.owner, last.ID, reason); err != nil {
			return err
		}
		return s.putOff(ctx, r, event.Running)
	}
	_, err = s.launch(ctx, r, start)
	before, _ := s.failedStarts.LoadAndDelete(r.id)
	failed, _ := before.(int)
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, errOvertaken):
		return err
	case store.IsFull(err) || s.DB.Room() != nil:
		return s.awaitRoom(ctx, r, slotTimer)
	case r.Options.Repo != "" && !filepath.IsAbs(r.Options.Repo) && failed+1 < maxStarts:
		// A run that makes up for downtime starts at boot, when the network may not be up.
		s.failedStarts.Store(r.id, failed+1)
		return s.DB.Write(ctx, func(tx store.Tx) error {
			return errors.Join(r.unchanged(ctx, tx), tx.SetTimer(ctx, r.timer(slotTimer, tx.Now().Add(tryAgain))))
		})
	}
	return s.recordFailure(ctx, r, start, err)
}

// startAt is the one run that stands for all slots up to now.
func (r record) startAt(now time.Time) (start, error) {
	next, err := r.slots()
	if err != nil {
		return start{}, err
	}
	begun := start{Run: Run{Cause: OnTime, Due: r.slot, Started: now}, fillsSlot: true}
	for begun.next = next(r.slot); !begun.next.IsZero() && !begun.next.After(now); begun.next = next(begun.Due) {
		begun.Due = begun.next
		begun.Missed++
	}
	return begun, nil
}

// openRun returns the task of the latest run, unless that has ended or is gone.
func (s *Service) openRun(ctx context.Context, r record) (*store.Task, error) {
	task, err := s.DB.FindTask(ctx, r.owner, r.lastTask)
	if errors.Is(err, store.ErrNotFound) || err == nil && task.Status.Ended() {
		return nil, nil
	}
	return &task, err
}

// stalled reports whether a run waits for something that may never come.
func (s *Service) stalled(ctx context.Context, r record, task store.Task) (stalled bool, err error) {
	if task.Status != event.Waiting {
		return false, nil
	}
	var requests, alarms, trials int
	now := s.DB.Now()
	err = s.DB.Reader().QueryRowContext(ctx, `SELECT
		(SELECT COUNT(*) FROM requests WHERE task = $1 AND NOT settled),
		(SELECT COUNT(*) FROM timers WHERE kind = $2 AND key = $1 AND due <= $3),
		(SELECT COUNT(*) FROM schedule_runs WHERE task = $1 AND cause = $4 AND started > $5)`,
		task.ID, store.WakeTimer, r.slot.Add(patience).UnixMicro(), AsTrial, now.Add(-patience).UnixMicro()).Scan(&requests, &alarms, &trials)
	return trials == 0 && (requests > 0 || alarms == 0), err
}

// putOff keeps the slot, and moves its timer. Observe brings that back when the
// last run comes to rest, so it is left alone if the run's status has changed.
func (s *Service) putOff(ctx context.Context, r record, status event.Status) error {
	return s.DB.Write(ctx, func(tx store.Tx) error {
		task, err := tx.LockTask(ctx, r.lastTask)
		if errors.Is(err, store.ErrNotFound) || err == nil && task.Status != status {
			return nil
		}
		if err == nil {
			err = r.unchanged(ctx, tx)
		}
		if err != nil {
			return err
		}
		return tx.SetTimer(ctx, r.timer(slotTimer, tx.Now().Add(lookAgain)))
	})
}

// unchanged locks the schedule, and returns errOvertaken unless it stands as r says.
func (r record) unchanged(ctx context.Context, tx store.Tx) error {
	now, err := lock(ctx, tx, r.id)
	if err == nil && (now.state != r.state || !now.slot.Equal(r.slot) || now.lastTask != r.lastTask) {
		return errOvertaken
	}
	return err
}
