package task_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/task"
)

// failingWorld's model fails with fault until it is mended.
func failingWorld(t *testing.T, fault *router.ExhaustedError) (w *world, mended *atomic.Bool) {
	w, mended = pricedWorld(t), new(atomic.Bool)
	w.script = func(turn) (llm.Reply, error) {
		if mended.Load() {
			return say("Back.")
		}
		return llm.Reply{}, fault
	}
	return w, mended
}

// askedAnew waits until a task is stuck with a request other than the last.
func (w *world) askedAnew(id string, last task.Request) task.Request {
	w.await(id, "request.settled", last.ID)
	return w.asked(id, event.Stuck)
}

func TestAnOutageIsRetriedEverMoreSlowlyButNotForEver(t *testing.T) {
	w, mended := failingWorld(t, &router.ExhaustedError{Reason: "lab is overloaded.", RetryAt: time.Now()})
	id := w.create(task.Spec{})
	request := w.asked(id, event.Stuck)
	for _, want := range []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, 12 * time.Hour} {
		if got := w.rest(id, event.Waiting).Until.Sub(w.db.Now()); got != want {
			t.Fatalf("waits %s, want %s", got, want)
		}
		w.passADay()
		request = w.askedAnew(id, request)
	}
	if until := w.rest(id, event.Waiting).Until; !until.IsZero() {
		t.Fatalf("tries again at %s", until)
	}
	mended.Store(true)
	w.ok(w.Resume(t.Context(), owner, id, event.TaskResumed{}))
	w.rest(id, event.Done)
}

func TestAProviderThatAsksForLongerIsHeeded(t *testing.T) {
	w, _ := failingWorld(t, &router.ExhaustedError{Reason: "No quota.", RetryAt: time.Now().Add(48 * time.Hour)})
	if got := w.rest(w.create(task.Spec{}), event.Waiting).Until.Sub(w.db.Now()); got.Round(time.Hour) != 48*time.Hour {
		t.Fatalf("waits %s", got)
	}
}

func TestAScriptWaitsOutAnOutageUntilHalleyGivesUp(t *testing.T) {
	for way, ending := range map[event.OnRequest]event.Status{event.DenyOnRequest: event.Partial, event.FailOnRequest: event.Failed} {
		t.Run(string(way), func(t *testing.T) {
			w, _ := failingWorld(t, &router.ExhaustedError{Reason: "lab is overloaded.", RetryAt: time.Now()})
			id := w.create(task.Spec{OnRequest: way})
			for range 6 {
				request := w.asked(id, event.Stuck)
				w.passADay()
				w.await(id, "request.settled", request.ID)
			}
			contains(t, w.rest(id, ending).Reason, "lab is overloaded.")
		})
	}
}

func TestAScriptWaitsForRoomAndForTheVault(t *testing.T) {
	for _, way := range []event.OnRequest{event.DenyOnRequest, event.FailOnRequest} {
		t.Run(string(way), func(t *testing.T) {
			w := pricedWorld(t)
			var roomy atomic.Bool
			w.room = func(string) error {
				if roomy.Load() {
					return nil
				}
				return errors.New("The disk is full.")
			}
			w.vault.locked.Store(true)
			id := w.create(task.Spec{OnRequest: way})
			full := w.asked(id, event.Stuck)
			roomy.Store(true)
			w.passADay()
			contains(t, full.Summary+w.askedAnew(id, full).Summary, "disk is full", "keyring is locked")
			w.vault.locked.Store(false)
			w.passADay()
			w.await(id, "task.ended", "done")
		})
	}
}

func TestAMissingModelFailsOnlyAFirstTry(t *testing.T) {
	for name, fault := range map[string]*router.ExhaustedError{
		"unreached": {Reason: "Cannot reach lab.", Lasting: true, Unreached: true},
		"keyless":   {Reason: "LAB_KEY is not set.", Lasting: true, Keyless: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, mended := failingWorld(t, fault)
			mended.Store(true)
			answered := w.create(task.Spec{})
			w.rest(answered, event.Done)
			mended.Store(false)
			w.rest(w.create(task.Spec{}), event.Failed)
			w.ok(w.Send(t.Context(), owner, answered, task.Message{Text: "More"}))
			w.asked(answered, event.Stuck)
			run := w.launch(event.Options{BudgetUSD: 5, Schedule: "weekly"})
			contains(t, w.asked(run, event.Stuck).Summary, fault.Reason)
			mended.Store(true)
			w.passADay()
			w.await(run, "task.ended", "Back.")
		})
	}
}

func TestAServerWithTheKeyTakesUpARunAtOnce(t *testing.T) {
	for name, lack := range map[string]error{
		"no key": &config.Error{Message: "LAB_KEY is not set."}, "no model": &router.NoModelError{Message: "There is no model."},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, pricedWorld, func(t *testing.T, w *world) {
				w.unusable = lack
				run := w.launch(event.Options{BudgetUSD: 5, Schedule: "weekly"})
				contains(t, w.asked(run, event.Stuck).Summary, lack.Error())
				if _, err := w.Create(t.Context(), owner, task.Spec{Goal: "By hand"}); !errors.Is(err, lack) {
					t.Fatalf("got %v", err)
				}
				w.stop()
				w.unusable = nil
				w.start()
				w.rest(run, event.Done)
			})
		})
	}
}
