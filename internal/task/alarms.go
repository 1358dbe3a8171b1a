package task

import (
	"fmt"
	"time"

	"halley/internal/event"
	"halley/internal/tool"
)

const (
	// roomPoll is how often a task that waits for disk space looks again.
	roomPoll = 3 * time.Second
	// vaultPoll is how often one looks whether the keyring has been unlocked.
	vaultPoll = 10 * time.Minute
	// clockPoll bounds a sleep, since the machine may be suspended or its clock set.
	clockPoll = 5 * time.Second
)

func (a *activation) after(due time.Time) <-chan time.Time {
	if due.IsZero() {
		return nil
	}
	return time.After(min(due.Sub(a.db.Now()), clockPoll))
}

// obey acts on what the user and the clock demand.
func (a *activation) obey() {
	var ending *event.TaskEnded
	var paused bool
	now := a.db.Now()
	passed := func(due time.Time) bool { return !due.IsZero() && !now.Before(due) }
	a.locked(func(s *state) {
		ending, paused = s.stopping, s.paused
		if ending == nil && passed(s.deadline()) {
			ending = &event.TaskEnded{Status: event.Partial, Reason: fmt.Sprintf("The task reached its time limit of %s. Resume it to go on.", s.timeout())}
		}
		if held := s.held(); held != nil && !paused && (passed(held.Until) || held.Key == noRoom && a.service.room(a.claim.ID) == nil) {
			a.withdraw(func(r *request) bool { return r == held })
		}
		if passed(a.alarm) {
			a.alarm = time.Time{}
			a.crew.stir()
		}
	})
	if ending != nil {
		a.stopTurn(*ending)
	} else if paused {
		a.halt()
	}
}

func (s *state) timeout() time.Duration {
	return time.Duration(s.options.TimeoutSeconds * float64(time.Second))
}

// deadline is when the task's time limit ends it, or zero.
func (s *state) deadline() time.Time {
	if s.options.TimeoutSeconds == 0 || s.paused || s.ended != nil {
		return time.Time{}
	}
	return s.since.Add(s.timeout())
}

// nextAlarm is the first time at which obey has something to do, or zero.
func (a *activation) nextAlarm() (next time.Time) {
	a.locked(func(s *state) {
		if s.paused || s.ended != nil {
			return
		}
		next = earlier(s.deadline(), a.alarm)
		if held := s.held(); held != nil && held.Key == noRoom {
			next = earlier(next, a.db.Now().Add(roomPoll))
		} else if held != nil {
			next = earlier(next, held.Until)
		}
	})
	return next
}

// earlier takes the zero time for never.
func earlier(x, y time.Time) time.Time {
	if x.IsZero() || !y.IsZero() && y.Before(x) {
		return y
	}
	return x
}

// checkRoom holds the task and returns tool.ErrWaiting while its disk is full.
func (a *activation) checkRoom() error {
	lack := a.service.room(a.claim.ID)
	if lack == nil {
		return nil
	}
	a.hold(event.RequestOpened{Kind: event.Stuck, Key: noRoom, Summary: lack.Error()})
	return tool.ErrWaiting
}
