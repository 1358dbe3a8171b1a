package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// maxDeaths is how many activations in a row may die without progress before
// the task is parked, so that one task cannot keep the server down.
const maxDeaths = 3

// activation runs a task's agents until they have all ended or wait.
type activation struct {
	*journal
	service   *Service
	workspace *sandbox.Workspace
	blobs     store.Blobs
	crew      crew
	// alarm is the first time that a call sleeps until. It needs the lock.
	alarm time.Time
}

// drive is the engine's Driver.
func (s *Service) drive(ctx context.Context, claim store.Claim, mail <-chan struct{}) error {
	folded, err := s.fold(ctx, claim.Task)
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	a := &activation{service: s, blobs: store.Blobs(s.cfg.Task(claim.ID).Blobs), crew: newCrew()}
	a.journal = &journal{
		db: s.db, claim: claim, feed: &s.feed, abort: abort, state: folded,
		budget: policy.NewBudget(store.Dollars(folded.options.BudgetUSD), claim.Spent),
		observe: func(tx store.Tx, options event.Options, events []event.Event) error {
			row := claim.Task
			row.Spent = a.budget.Spent()
			return s.observe(context.WithoutCancel(ctx), tx, row, options, events)
		},
	}
	if claim.Deaths >= maxDeaths {
		a.hold(event.RequestOpened{Kind: event.Stuck, Summary: fmt.Sprintf(
			"Halley stopped unexpectedly %d times in a row while working on this task. The server's log may say why.", claim.Deaths)})
	}
	defer func() {
		if a.workspace != nil {
			a.workspace.Close()
		}
	}()
	defer a.halt()
	if err = a.supervise(ctx, mail); err == nil {
		return nil
	}
	a.halt()
	s.sandboxes.Kill(claim.ID)
	if ctx.Err() != nil {
		// The server is stopping, which is no death: the task goes on at its next start.
		_, err = a.flush(&store.Release{Status: event.Running})
	}
	if err != nil {
		s.feed.publish(claim.ID, Update{Live: &Live{Agent: event.Main, Kind: "retry", Text: fmt.Sprintf("The task's log cannot be written: %v. Halley keeps trying.", err)}})
	}
	return err
}

func (a *activation) supervise(ctx context.Context, mail <-chan struct{}) error {
	hasMail := true
	for ctx.Err() == nil {
		if hasMail {
			if err := a.takeInbox(ctx); err != nil {
				return err
			}
		}
		a.obey()
		if err := a.startAgents(ctx); err != nil {
			if a.checkRoom() == nil {
				a.stopTurn(event.TaskEnded{Status: event.Failed, Reason: err.Error()})
			}
		}
		if len(a.crew.running) == 0 && !a.mustStop() {
			if released, err := a.rest(); released || err != nil {
				return err
			}
			hasMail = true
			continue
		}
		hasMail = false
		select {
		case <-mail:
			hasMail = true
		case exit := <-a.crew.exits:
			a.retire(exit)
		case <-a.crew.changed:
		case <-a.after(a.nextAlarm()):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// mustStop reports whether an ending has been called for since obey last looked.
func (a *activation) mustStop() (must bool) {
	a.locked(func(s *state) { must = s.stopping != nil })
	return must
}

// rest gives up the claim, unless the inbox has something new.
func (a *activation) rest() (released bool, err error) {
	release := store.Release{Status: event.Waiting, WakeAt: a.nextAlarm()}
	a.locked(func(s *state) {
		if s.ended != nil {
			release.Status = s.ended.Status
		} else if s.parked == nil {
			a.add(event.Main, event.TaskParked{Reason: s.whyParked(), Until: release.WakeAt})
		}
	})
	a.service.sandboxes.Release(a.claim.ID, release.Status.Ended())
	return a.flush(&release)
}

func (s *state) whyParked() string {
	switch {
	case s.paused:
		return "The task is paused."
	case s.held() != nil:
		return s.held().Summary
	case len(s.open) > 0:
		return "The task waits for your decision."
	}
	return "The task waits for a timer or an event."
}

// openWorkspace is put off until an agent has to run, so that a task whose
// folder is broken can still be cancelled.
func (a *activation) openWorkspace() (err error) {
	if a.workspace == nil {
		if a.workspace, err = sandbox.OpenWorkspace(a.service.cfg, a.claim.ID); err != nil {
			return errors.Join(errors.New("The task's folder cannot be used."), err)
		}
	}
	return nil
}
