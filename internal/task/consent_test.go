package task_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/store"
	"halley/internal/task"
	"halley/internal/testkit/pgtest"
	"halley/internal/tool"
)

func note(text string) tool.Action {
	return tool.Action{Summary: "A note", Content: text, Target: &tool.Target{Method: "POST", Host: "example.com", Path: "/notes"}}
}

func poster(sent *atomic.Int32) tool.Tool {
	return testTool("post", tool.Read, func(ctx context.Context, call *tool.Call, args testArgs) (tool.Result, error) {
		text, err := call.Cause(ctx, "note", note(args.Text), func(context.Context) (string, error) { return fmt.Sprint("receipt ", sent.Add(1)), nil })
		return tool.Result{Text: text}, err
	})
}

func (w *world) approveFor(request task.Request, scope event.Scope) error {
	_, err := w.Settle(w.t.Context(), owner, event.RequestSettled{ID: request.ID, Decision: event.Approved, Scope: scope})
	return err
}

// onBoth runs a test on SQLite and on PostgreSQL.
func onBoth(t *testing.T, build func(*testing.T) *world, check func(*testing.T, *world)) {
	t.Run("SQLite", func(t *testing.T) { check(t, build(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		w := build(t)
		w.cfg.Store.URL = pgtest.URL(t)
		t.Cleanup(w.stop)
		check(t, w)
	})
}

// launch starts a task with options that only a schedule can set.
func (w *world) launch(options event.Options) string {
	if w.Service == nil {
		w.start()
	}
	opening := func(string) ([]event.Message, error) {
		return []event.Message{{From: event.FromUser, Text: "the goal"}}, nil
	}
	return must(w.Launch(w.t.Context(), owner, event.TaskCreated{Goal: "the goal", Options: options}, opening, nil))
}

func TestAGrantHoldsInItsScopeUntilItIsRevoked(t *testing.T) {
	build := func(t *testing.T) *world { return newWorld(t, useThenEcho("post", "{}"), poster(new(atomic.Int32))) }
	onBoth(t, build, func(t *testing.T, w *world) {
		first, second := w.create(task.Spec{}), w.create(task.Spec{})
		w.asked(second, event.Approval)
		request := w.asked(first, event.Approval)
		if open := must(w.Requests(t.Context(), owner)); len(open) != 2 || open[0].Grant != "POST example.com/notes" {
			t.Fatalf("open: %+v", open)
		}
		if _, refused := errors.AsType[*task.InputError](w.approveFor(request, event.ForSchedule)); !refused {
			t.Fatal("a task without a schedule gave it a grant")
		}
		w.ok(w.approveFor(request, event.ForTask))
		w.rest(first, event.Done)
		w.asked(second, event.Approval)

		trial := w.launch(event.Options{Schedule: "weekly", Trial: true})
		w.ok(w.approveFor(w.asked(trial, event.Approval), event.Once))
		w.rest(trial, event.Done)
		w.rest(w.launch(event.Options{Schedule: "weekly"}), event.Done)
		other := w.launch(event.Options{Schedule: "daily"})
		w.ok(w.approveFor(w.asked(other, event.Approval), event.Always))
		w.rest(second, event.Done)

		grants := must(w.Grants(t.Context(), owner))
		if len(grants) != 3 || grants[0].Task != first || grants[1].Schedule != "weekly" {
			t.Fatalf("grants: %+v", grants)
		}
		if err := w.Revoke(t.Context(), "bob", grants[2].ID); !errors.Is(err, store.ErrNotFound) {
			t.Fatalf("another owner: %v", err)
		}
		w.ok(w.Revoke(t.Context(), owner, grants[2].ID))
		w.asked(w.create(task.Spec{}), event.Approval)
	})
}

func TestATrialSaysWhatItGrantsAndHonoursANarrowerScope(t *testing.T) {
	w := newWorld(t, useThenEcho("post", "{}"), poster(new(atomic.Int32)))
	trial := w.launch(event.Options{Schedule: "weekly", Trial: true})
	request := w.asked(trial, event.Approval)
	w.ok(w.approveFor(request, event.ForTask))
	w.rest(trial, event.Done)
	if next := w.asked(w.launch(event.Options{Schedule: "weekly"}), event.Approval); !request.Trial || next.Trial {
		t.Fatalf("the trial's request: %+v; a later run's: %+v", request, next)
	}
}

func TestLikeRequestsOfParallelWorkersArePutAsOne(t *testing.T) {
	var calls []string
	for i := range 3 {
		calls = append(calls, delegate("general_purpose", fmt.Sprint(i), false)...)
	}
	var sent atomic.Int32
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.subagent() {
			return useThenEcho("post", fmt.Sprintf(`{"text":%q}`, turn.all()))(turn)
		}
		return useThenEcho(calls...)(turn)
	}, poster(&sent))
	id := w.create(task.Spec{})
	w.ok(w.approveFor(w.asked(id, event.Approval), event.Once))
	w.settle(w.asked(id, event.Approval), event.Denied, "")
	if answer := w.rest(id, event.Done).Answer; strings.Count(answer, "did not approve") != 2 || sent.Load() != 1 {
		t.Fatalf("%d sent: %s", sent.Load(), answer)
	}
	id = w.create(task.Spec{})
	w.ok(w.approveFor(w.asked(id, event.Approval), event.ForTask))
	if w.rest(id, event.Done); sent.Load() != 4 {
		t.Fatalf("%d sent", sent.Load())
	}
}

func TestADenialStandsAfterALaterGrant(t *testing.T) {
	w := newWorld(t, useThenEcho("post", "{}"), testTool("post", tool.Local, func(ctx context.Context, call *tool.Call, _ testArgs) (result tool.Result, _ error) {
		for _, text := range []string{"first", "second"} {
			sent, err := call.Cause(ctx, text, note(text), func(context.Context) (string, error) { return "sent " + text, nil })
			if errors.Is(err, tool.ErrWaiting) {
				return result, err
			}
			result.Text += sent + ";"
		}
		return result, nil
	}))
	id := w.create(task.Spec{})
	w.settle(w.asked(id, event.Approval), event.Denied, "")
	w.ok(w.approveFor(w.asked(id, event.Approval), event.ForTask))
	contains(t, w.rest(id, event.Done).Answer, "\n;sent second;")
}

func TestWorkOfSeveralRequestsAsksForAGrant(t *testing.T) {
	w := newWorld(t, useThenEcho("push", "{}"), testTool("push", tool.Local, func(ctx context.Context, call *tool.Call, _ testArgs) (tool.Result, error) {
		send := func(context.Context) (string, error) { return "200", nil }
		if err := call.Pass(ctx, note(""), send); !errors.Is(err, tool.ErrNeedsConsent) {
			return tool.Result{Text: fmt.Sprint("passed: ", err)}, nil
		}
		return tool.Result{}, call.AskGrant(ctx, "push", note(""))
	}))
	id := w.create(task.Spec{})
	w.ok(w.approveFor(w.asked(id, event.Approval), event.Once))
	contains(t, w.rest(id, event.Done).Answer, "passed: <nil>")
	w.await(id, "effect.finished", "200")
	contains(t, w.rest(w.create(task.Spec{Mode: event.ReadOnly}), event.Done).Answer, "read-only")
}

func TestConfirmingGrantsNothing(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() == 0 {
			return use("confirm_action", `{"action":"Post the note"}`)
		}
		contains(t, turn.last(), "The user approved")
		return use("post", "{}")
	}, poster(new(atomic.Int32)))
	id := w.create(task.Spec{})
	request := w.asked(id, event.Approval)
	if w.approveFor(request, event.Always) == nil {
		t.Fatal("a confirmation became a grant")
	}
	w.ok(w.approveFor(request, event.Once))
	contains(t, w.asked(id, event.Approval).Summary, "A note")
}

func TestScriptsCanMeetRequestsBeforehand(t *testing.T) {
	var sent atomic.Int32
	w := newWorld(t, useThenEcho("post", "{}", "ask_user_question", `{"question":"Which?"}`), poster(&sent))
	contains(t, w.rest(w.create(task.Spec{OnRequest: event.DenyOnRequest}), event.Done).Answer, "did not approve", "did not answer")
	if failed := w.rest(w.create(task.Spec{OnRequest: event.FailOnRequest}), event.Failed); len(failed.Requests) > 0 || sent.Load() > 0 {
		t.Fatalf("%+v", failed)
	}
	w.worstUSD = 1
	w.rest(w.create(task.Spec{OnRequest: event.DenyOnRequest, BudgetUSD: new(0.5)}), event.Partial)
	w.rest(w.create(task.Spec{OnRequest: event.FailOnRequest, BudgetUSD: new(0.5)}), event.Failed)
}

func TestACredentialGoesToTheVaultAndNowhereElse(t *testing.T) {
	const value = "s3cret-value"
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		switch turn.step() {
		case 0:
			return use("request_secret", `{"name":"TOKEN","host":"example.com","reason":"To read notes"}`)
		case 1:
			return use("reflect", "{}")
		}
		return say(turn.all())
	}, testTool("reflect", tool.Read, func(context.Context, *tool.Call, testArgs) (tool.Result, error) {
		return tool.Result{Text: "got " + value, Diff: value, Sources: []tool.Source{{URL: "https://example.com/?" + value}}}, nil
	}))
	id := w.create(task.Spec{})
	w.settle(w.asked(id, event.Question), event.Answered, value)
	contains(t, w.rest(id, event.Done).Answer, "It is stored", "got [secret]")
	w.vault.locked.Store(true)
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "Again"}))
	contains(t, w.asked(id, event.Stuck).Summary, "keyring is locked")
	w.vault.locked.Store(false)
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "It is " + value}))
	w.rest(id, event.Done)
	w.ok(w.follow(id, true, func(update task.Update) error {
		if strings.Contains(string(update.Event.Data), value) {
			t.Errorf("the log has %s", update.Event.Data)
		}
		return nil
	}))
}

func TestARestoreVoidsAnUnusedApproval(t *testing.T) {
	var sent atomic.Int32
	w := newWorld(t, useThenEcho("post", "{}"), poster(&sent))
	id := w.create(task.Spec{})
	request := w.asked(id, event.Approval)
	w.stop()
	db := must(store.Open(t.Context(), w.cfg))
	w.ok(db.Write(t.Context(), func(tx store.Tx) error {
		return tx.Post(t.Context(), id,
			event.Draft{Agent: event.Main, Body: event.RequestSettled{ID: request.ID, Decision: event.Approved}},
			event.Draft{Agent: event.Main, Body: event.TaskRestored{}})
	}))
	w.ok(db.Close())
	w.start()
	contains(t, w.rest(id, event.Waiting).Reason, "paused")
	w.ok(w.Resume(t.Context(), owner, id, event.TaskResumed{}))
	if again := w.asked(id, event.Approval); again.ID == request.ID || sent.Load() > 0 {
		t.Fatalf("%d sent", sent.Load())
	}
}

func TestARequestShowsNoSecretAndAMessageIsNoDenial(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() == 0 {
			return use("post", `{"text":"TOKEN=s3cret-value"}`)
		}
		return say(turn.all())
	}, poster(new(atomic.Int32)))
	w.vault.value.Store("s3cret-value")
	id := w.create(task.Spec{})
	contains(t, w.asked(id, event.Approval).Content, "TOKEN=[secret]")
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "What does this change?"}))
	contains(t, w.rest(id, event.Done).Answer, "the request was withdrawn")
}
