package task_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/task"
)

// pricedWorld's tasks each cost $0.10 and need room for $1. Its clock stands at
// noon on 30 January until the test moves it.
func pricedWorld(t *testing.T) *world {
	w := newWorld(t, func(turn) (llm.Reply, error) { return say("Done.") })
	w.worstUSD = 1
	w.cfg.Clock = func() time.Time {
		return time.Date(2027, 1, 30, 12, 0, 0, 0, time.Local).AddDate(0, 0, int(w.days.Load()))
	}
	return w
}

func (w *world) passADay() {
	w.days.Add(1)
	w.db.RingTimers()
}

func TestTheDaysBudgetIsSharedOutlivesTasksAndIsRenewed(t *testing.T) {
	onBoth(t, pricedWorld, func(t *testing.T, w *world) {
		w.cfg.Budget.Day = 1.15
		for range 2 {
			id := w.create(task.Spec{})
			w.rest(id, event.Done)
			w.ok(w.Remove(t.Context(), owner, id))
		}
		w.restart()
		pressing, patient := w.create(task.Spec{}), w.create(task.Spec{})
		contains(t, w.asked(pressing, event.Budget).Summary, "today", "$0.20 of $1.15", "31 January")
		w.asked(patient, event.Budget)
		w.ok(w.Resume(t.Context(), owner, pressing, event.TaskResumed{}))
		w.asked(pressing, event.Budget)
		w.ok(w.Resume(t.Context(), owner, pressing, event.TaskResumed{BudgetUSD: new(2.0)}))
		w.rest(pressing, event.Done)
		w.asked(patient, event.Budget)
		w.passADay()
		w.await(patient, "task.ended", "done")
	})
}

func TestASchedulesRunsShareItsMonthlyBudget(t *testing.T) {
	w := pricedWorld(t)
	run := event.Options{BudgetUSD: 5, Schedule: "weekly"}
	w.monthly = new(1.05)
	w.rest(w.launch(run), event.Done)
	w.passADay()
	id := w.launch(run)
	contains(t, w.asked(id, event.Budget).Summary, "this month", "1 February")
	w.rest(w.create(task.Spec{}), event.Done)
	w.passADay()
	w.await(id, "task.ended", "done")
}

func TestATaskWaitsForRoomAndGoesOnByItself(t *testing.T) {
	var full atomic.Bool
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() == 0 {
			full.Store(true)
		}
		return useThenEcho("echo", `{"text":"kept"}`)(turn)
	})
	w.room = func(string) error {
		if full.Load() {
			return errors.New("The disk is full.")
		}
		return nil
	}
	id := w.create(task.Spec{})
	contains(t, w.asked(id, event.Stuck).Summary, "disk is full")
	full.Store(false)
	w.await(id, "task.ended", "kept")
}

func TestAMessageThatWouldFillTheWindowIsRefused(t *testing.T) {
	w := pricedWorld(t)
	w.model.Context = 8000
	id := w.create(task.Spec{})
	err := w.Send(t.Context(), owner, id, task.Message{Text: strings.Repeat("word ", 5000)})
	if _, refused := errors.AsType[*task.InputError](err); !refused {
		t.Fatalf("got %v", err)
	}
}

func TestAForkStartsFromAnEarlierAnswerWithoutItsConsent(t *testing.T) {
	build := func(t *testing.T) *world {
		return newWorld(t, func(turn turn) (llm.Reply, error) {
			if strings.Contains(turn.last(), "Post it") {
				return use("post", "{}")
			}
			return say("```\n" + turn.all() + "```")
		}, poster(new(atomic.Int32)))
	}
	onBoth(t, build, func(t *testing.T, w *world) {
		id := w.create(task.Spec{Mode: event.Auto, Allow: []string{"post"}, Files: []task.Upload{upload("a.txt", "first")}})
		w.rest(id, event.Done)
		w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "A later wish", Files: []task.Upload{upload("a.txt", "second")}}))
		if turns := w.rest(id, event.Done).Turns; turns != 2 {
			t.Fatalf("%d turns", turns)
		}
		if _, err := w.Fork(t.Context(), owner, id, 3); err == nil {
			t.Fatal("forked from a turn to come")
		}
		early, late := must(w.Fork(t.Context(), owner, id, 1)), must(w.Fork(t.Context(), owner, id, 0))
		w.ok(w.Remove(t.Context(), owner, id))
		w.rest(early, event.Done)
		if got := w.file(early, "inputs/a.txt") + w.file(late, "inputs/a.txt"); got != "firstsecond" {
			t.Fatal(got)
		}
		w.ok(w.Send(t.Context(), owner, early, task.Message{Text: "Another wish"}))
		answer := w.rest(early, event.Done).Answer
		if contains(t, answer, "the goal", "was forked", "Another wish"); strings.Contains(answer, "A later wish") {
			t.Fatal(answer)
		}
		w.ok(w.Send(t.Context(), owner, late, task.Message{Text: "Post it"}))
		w.asked(late, event.Approval)
		if got := w.file(must(w.Fork(t.Context(), owner, late, 1)), "inputs/a.txt"); got != "first" {
			t.Fatalf("a fork of a fork has %q", got)
		}
	})
}

func TestAMessageChangesTheBudgetAndTheModelOfATaskThatIsDone(t *testing.T) {
	w := pricedWorld(t)
	w.script = func(turn turn) (llm.Reply, error) { return say("From " + turn.Model.ID) }
	id := w.create(task.Spec{})
	w.rest(id, event.Done)
	change := event.TaskResumed{Model: "lab/other", BudgetUSD: new(0.0)}
	if refusal, ok := errors.AsType[*task.InputError](w.Resume(t.Context(), owner, id, change)); !ok || !strings.Contains(refusal.Message, "halley send") {
		t.Fatalf("got %v", refusal)
	}
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "More", Change: change}))
	request := w.asked(id, event.Budget)
	contains(t, request.Summary, "$0.10 of $0.00")
	w.settle(request, event.Approved, "")
	contains(t, w.rest(id, event.Done).Answer, "From other")
}
