package task_test

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/store"
	"halley/internal/task"
	"halley/internal/testkit/pgtest"
	"halley/internal/tool"
)

// hang runs until it is interrupted, and says when it has begun.
func hang(begun chan<- struct{}) tool.Tool {
	return testTool("hang", tool.Local, func(ctx context.Context, _ *tool.Call, _ testArgs) (tool.Result, error) {
		begun <- struct{}{}
		<-ctx.Done()
		return tool.Result{}, ctx.Err()
	})
}

func TestPauseRestartAndResumeOnAnotherModel(t *testing.T) {
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		t.Run(database, func(t *testing.T) {
			begun := make(chan struct{}, 2)
			w := newWorld(t, func(turn turn) (llm.Reply, error) {
				if turn.step() == 0 {
					return use("hang", "{}")
				}
				return say(turn.Model.Name() + turn.last())
			}, hang(begun))
			if database == "PostgreSQL" {
				w.cfg.Store.URL = pgtest.URL(t)
				t.Cleanup(w.stop)
			}
			id := w.create(task.Spec{})
			<-begun
			w.ok(w.Pause(t.Context(), owner, id))
			contains(t, w.rest(id, event.Waiting).Reason, "paused")
			w.restart()
			if w.Busy(t.Context()) {
				t.Error("a paused task keeps the server busy")
			}
			w.ok(w.Resume(t.Context(), owner, id[:4], event.TaskResumed{Model: "lab/other"}))
			contains(t, w.rest(id, event.Done).Answer, "lab/other", "interrupted")
			if len(begun) > 0 {
				t.Fatal("the call was run again")
			}
		})
	}
}

func TestAMessageDuringTheLastReplyIsNotLost(t *testing.T) {
	writing, finish := make(chan struct{}), make(chan struct{})
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() == 0 {
			close(writing)
			<-finish
		}
		return say(turn.last())
	})
	id := w.create(task.Spec{})
	<-writing
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "One more thing", Files: []task.Upload{upload("more.txt", "x")}}))
	close(finish)
	contains(t, w.rest(id, event.Done).Answer, "One more thing", "inputs/more.txt")
}

func TestTheTimeLimitEndsAWorkingTask(t *testing.T) {
	w := newWorld(t, useThenEcho("hang", "{}"), hang(make(chan struct{}, 1)))
	contains(t, w.rest(w.create(task.Spec{Timeout: 200 * time.Millisecond}), event.Partial).Reason, "time limit of 200ms")
}

func TestAFailedTaskCanBeResumed(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(turn) (llm.Reply, error) {
		if mended.Load() {
			return say("Done.")
		}
		return llm.Reply{}, &router.ExhaustedError{Reason: "The key was rejected.", Lasting: true}
	})
	id := w.create(task.Spec{})
	contains(t, w.rest(id, event.Failed).Reason, "The key was rejected.")
	mended.Store(true)
	w.ok(w.Resume(t.Context(), owner, id, event.TaskResumed{}))
	w.rest(id, event.Done)
}

// interruptedTask leaves a running task in the store, with no server.
func interruptedTask(t *testing.T) (*world, string, *store.Store) {
	begun := make(chan struct{}, 1)
	w := newWorld(t, useThenEcho("hang", "{}"), hang(begun))
	id := w.create(task.Spec{})
	<-begun
	w.stop()
	return w, id, must(store.Open(t.Context(), w.cfg))
}

func TestThreeDeathsInARowParkTheTask(t *testing.T) {
	w, id, db := interruptedTask(t)
	for range 3 {
		must(db.Claim(t.Context(), id, "a server that dies"))
	}
	w.ok(db.Close())
	w.start()
	request := w.asked(id, event.Stuck)
	contains(t, request.Summary, "3 times")
	w.settle(request, event.Approved, "")
	w.rest(id, event.Done)
}

type laterEvent struct{}

func (laterEvent) Type() string { return "from.the.future" }

func TestATaskOfANewerVersionIsLeftAlone(t *testing.T) {
	w, id, db := interruptedTask(t)
	claim := must(db.Claim(t.Context(), id, "a newer server"))
	later := must(db.Encode(id, claim.Seq+1, event.Draft{Agent: event.Main, Body: laterEvent{}}))
	must(db.Append(t.Context(), claim, store.Batch{Events: []event.Event{later}, Seq: later.Seq}))
	w.ok(db.Close())
	w.start()
	for w.Busy(t.Context()) {
		time.Sleep(10 * time.Millisecond) // Nothing is stored, so there is no event to wait for.
	}
	_, err := w.Get(t.Context(), owner, id)
	contains(t, err.Error(), "Upgrade Halley")
	if row := must(w.db.FindTask(t.Context(), owner, id)); row.Seq != later.Seq {
		t.Fatalf("the log grew from %d to %d", later.Seq, row.Seq)
	}
}

func TestRemovingARunningTaskLeavesNothing(t *testing.T) {
	begun := make(chan struct{}, 1)
	w := newWorld(t, useThenEcho("hang", "{}"), hang(begun))
	id := w.create(task.Spec{Files: []task.Upload{upload("a.txt", "x")}})
	<-begun
	followed := make(chan error)
	go func() { followed <- w.follow(id, true, func(task.Update) error { return nil }) }()
	if err := w.Remove(t.Context(), "bob", id); !errors.Is(err, task.ErrNotFound) {
		t.Fatalf("another owner: %v", err)
	}
	w.ok(w.Remove(t.Context(), owner, id))
	_, getErr := w.Get(t.Context(), owner, id)
	_, folderErr := os.Stat(w.cfg.Task(id).Root)
	if followErr := <-followed; !errors.Is(getErr, task.ErrNotFound) || !errors.Is(followErr, task.ErrNotFound) || !os.IsNotExist(folderErr) {
		t.Fatal(getErr, followErr, folderErr)
	}
}
