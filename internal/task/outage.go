package task

import (
	"context"
	"errors"
	"time"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/store"
)

// outagePauses come before each time that Halley wakes a task to try its models again.
var outagePauses = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, 12 * time.Hour}

// holdForOutage holds the task if an agent's error is a lack of models that may
// pass, and reports whether it is.
func (a *activation) holdForOutage(agent string, err error) bool {
	var proven bool
	var outages int
	a.locked(func(s *state) {
		// A model that is missing at a first try is a mistake, which the user is
		// there to see. At a schedule's slot, or after a reply, it has gone missing.
		proven = s.agents[agent].replied || agent == event.Main && s.options.Schedule != ""
		outages = s.outages
	})
	key, asked := noModel, time.Duration(0)
	exhausted, tried := errors.AsType[*router.ExhaustedError](err)
	switch {
	case proven && (lacksModel(err) || tried && exhausted.Keyless):
		key = noKey
	case tried && !exhausted.Lasting:
		asked = time.Until(exhausted.RetryAt)
	case !proven || !tried || !exhausted.Unreached:
		return false
	}
	request := event.RequestOpened{Kind: event.Stuck, Key: key, Summary: err.Error()}
	if outages < len(outagePauses) {
		request.Until = a.db.Now().Add(max(outagePauses[outages], asked))
	}
	a.hold(request)
	return true
}

// lacksModel reports whether an error says that this server has no model to try.
func lacksModel(err error) bool {
	_, unusable := errors.AsType[*config.Error](err)
	_, none := errors.AsType[*router.NoModelError](err)
	return unusable || none
}

// retryKeyless wakes the tasks that an earlier server lacked a key for, since
// this one may have it.
func (s *Service) retryKeyless(ctx context.Context) error {
	scan := func(from store.Row) (owner string, err error) {
		err = from.Scan(&owner)
		return owner, err
	}
	owners, err := store.Collect(ctx, s.db.Reader(), scan, "SELECT DISTINCT owner FROM requests WHERE NOT settled")
	for _, owner := range owners {
		err = errors.Join(err, s.retryHeld(ctx, owner, func(held store.Request) bool { return held.Key == noKey }))
	}
	return err
}

// retryHeld withdraws the requests that hold a whole task and match, so that
// their tasks try again. One that is paused stays so.
func (s *Service) retryHeld(ctx context.Context, owner string, matches func(store.Request) bool) error {
	open, err := s.db.OpenRequests(ctx, owner)
	for _, held := range open {
		if held.Call == "" && matches(held) {
			withdrawal := event.RequestSettled{ID: held.ID, Decision: event.Withdrawn}
			err = errors.Join(err, s.post(ctx, held.Task, isOpen, event.Draft{Agent: event.Main, Body: withdrawal}))
		}
	}
	return err
}
