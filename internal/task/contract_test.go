package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/task"
	"halley/internal/tool"
)

func sender(sent *atomic.Int32) tool.Tool {
	return testTool("send", tool.External, func(context.Context, *tool.Call, testArgs) (tool.Result, error) {
		return tool.Result{Text: fmt.Sprint("receipt ", sent.Add(1))}, nil
	})
}

func TestAnApprovalSurvivesARestartAndIsUsedOnce(t *testing.T) {
	var sent atomic.Int32
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() < 2 {
			return use("send", `{"text":"Dear Ann"}`)
		}
		return say(turn.all())
	}, sender(&sent))
	id := w.create(task.Spec{})
	first := w.asked(id, event.Approval)
	contains(t, first.Content, "Dear Ann")
	if _, err := w.Settle(t.Context(), "bob", event.RequestSettled{ID: first.ID, Decision: event.Approved}); !errors.Is(err, task.ErrNotFound) {
		t.Fatalf("another owner: %v", err)
	}
	w.restart()
	w.settle(first, event.Approved, "")
	second := w.asked(id, event.Approval)
	_, err := w.Settle(t.Context(), owner, event.RequestSettled{ID: first.ID, Decision: event.Approved})
	if _, refused := errors.AsType[*task.ConflictError](err); !refused {
		t.Fatalf("approved twice: %v", err)
	}
	w.settle(second, event.Denied, "Once is enough")
	contains(t, w.rest(id, event.Done).Answer, "receipt 1", "did not approve", "Once is enough")
	if sent.Load() != 1 {
		t.Fatalf("sent %d times", sent.Load())
	}
}

func TestModesAndGrants(t *testing.T) {
	w := newWorld(t, useThenEcho("send", "{}"), sender(new(atomic.Int32)))
	contains(t, w.rest(w.create(task.Spec{Mode: event.ReadOnly}), event.Done).Answer, "read-only")
	contains(t, w.rest(w.create(task.Spec{Mode: event.Auto}), event.Done).Answer, "receipt 1")
	contains(t, w.rest(w.create(task.Spec{Allow: []string{"send"}}), event.Done).Answer, "receipt 2")
}

func TestAnInterruptedSendIsPutToTheUserAndNotRepeated(t *testing.T) {
	for _, effect := range []tool.Effect{tool.External, tool.Local} {
		t.Run(string(effect), func(t *testing.T) {
			sending := make(chan struct{}, 2)
			send := func(ctx context.Context) (string, error) {
				sending <- struct{}{}
				<-ctx.Done()
				return "", ctx.Err()
			}
			w := newWorld(t, useThenEcho("send", "{}"), testTool("send", effect, func(ctx context.Context, call *tool.Call, _ testArgs) (result tool.Result, err error) {
				if effect == tool.External {
					_, err = send(ctx)
				} else {
					_, err = call.Cause(ctx, "post", tool.Action{Summary: "POST /orders"}, send)
				}
				return result, err
			}))
			id := w.create(task.Spec{Mode: event.Auto})
			<-sending
			w.restart()
			w.settle(w.asked(id, event.Outcome), event.Approved, "")
			contains(t, w.rest(id, event.Done).Answer, "confirms that it took place")
			if len(sending) > 0 {
				t.Fatal("sent again")
			}
		})
	}
}

func TestAnApprovalBindsTheContent(t *testing.T) {
	var content atomic.Value
	content.Store("pay 10 \xff")
	w := newWorld(t, useThenEcho("pay", "{}"), testTool("pay", tool.Local, func(ctx context.Context, call *tool.Call, _ testArgs) (tool.Result, error) {
		action := tool.Action{Summary: "A payment", Content: content.Load().(string)}
		text, err := call.Cause(ctx, "pay", action, func(context.Context) (string, error) { return "sent " + action.Content, nil })
		return tool.Result{Text: text}, err
	}))
	id := w.create(task.Spec{})
	request := w.asked(id, event.Approval)
	content.Store("pay 99 \xff")
	w.settle(request, event.Approved, "")
	request = w.asked(id, event.Approval)
	contains(t, request.Content, "pay 99")
	w.settle(request, event.Approved, "")
	contains(t, w.rest(id, event.Done).Answer, "sent pay 99")
}

func TestASubagentsRequestReachesTheUserAndClearsOnCancel(t *testing.T) {
	var sent atomic.Int32
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.subagent() {
			return use("send", "{}")
		}
		return useThenEcho(delegate("general_purpose", "send it", false)...)(turn)
	}, sender(&sent))
	id := w.create(task.Spec{})
	request := w.asked(id, event.Approval)
	w.restart()
	w.ok(w.Cancel(t.Context(), owner, id))
	result := w.rest(id, event.Cancelled)
	_, err := w.Settle(t.Context(), owner, event.RequestSettled{ID: request.ID, Decision: event.Approved})
	if err == nil || len(result.Requests) > 0 || result.Agents[0].Status != event.Cancelled || sent.Load() > 0 {
		t.Fatalf("%v, %+v", err, result)
	}
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "What happened?"}))
	contains(t, w.rest(id, event.Done).Answer, "stopped before this call had finished", "What happened?")
}

func TestAWaitingCallKeepsItsProgressAndPaysOnce(t *testing.T) {
	var paid atomic.Int32
	w := newWorld(t, useThenEcho("film", "{}"), testTool("film", tool.Local, func(ctx context.Context, call *tool.Call, _ testArgs) (tool.Result, error) {
		receipt, err := call.Spend(ctx, "render", 2, func(context.Context) (tool.Receipt, error) {
			return tool.Receipt{USD: 1.5, Value: json.RawMessage(fmt.Sprint(paid.Add(1)))}, nil
		})
		if err != nil {
			return tool.Result{}, err
		}
		answer, err := call.Ask(ctx, "title", tool.Question{Text: "Which title?"})
		if err != nil {
			return tool.Result{}, err
		}
		var ready time.Time
		err = call.Record(ctx, "ready", must(json.Marshal(time.Now().Add(300*time.Millisecond))))
		if err := errors.Join(err, json.Unmarshal(call.Recall("ready"), &ready)); err != nil {
			return tool.Result{}, err
		}
		return tool.Result{Text: fmt.Sprintf("job %s, %s", receipt.Value, answer.Text)}, call.Sleep(ready)
	}))
	id := w.create(task.Spec{BudgetUSD: new(1.0)})
	w.settle(w.asked(id, event.Budget), event.Approved, "")
	question := w.asked(id, event.Question)
	w.restart()
	w.settle(question, event.Answered, "Comet")
	w.await(id, "task.ended")
	result := w.rest(id, event.Done)
	contains(t, result.Answer, "job 1, Comet")
	if result.CostUSD != 1.5 {
		t.Fatalf("it cost %v", result.CostUSD)
	}
}

func TestParallelSubagentsCannotOvershootTheBudget(t *testing.T) {
	var calls []string
	for i := range 10 {
		calls = append(calls, delegate("coding", fmt.Sprint(i), false)...)
	}
	var replies atomic.Int32
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if replies.Add(1); turn.subagent() {
			return say("ready")
		}
		return useThenEcho(calls...)(turn)
	})
	w.worstUSD = 1
	id := w.create(task.Spec{BudgetUSD: new(1.5)})
	w.asked(id, event.Budget)
	if spent := must(w.Get(t.Context(), owner, id)).CostUSD; spent != 0.6 || replies.Load() != 6 {
		t.Fatalf("%d replies cost %v", replies.Load(), spent)
	}
	w.ok(w.Resume(t.Context(), owner, id, event.TaskResumed{BudgetUSD: new(3.0)}))
	if spent := w.rest(id, event.Done).CostUSD; spent != 1.2 {
		t.Fatalf("it cost %v", spent)
	}
}

func TestDenyingMoreBudgetEndsTheTurn(t *testing.T) {
	w := newWorld(t, nil)
	w.worstUSD = 1
	id := w.create(task.Spec{BudgetUSD: new(0.0)})
	w.settle(w.asked(id, event.Budget), event.Denied, "")
	contains(t, w.rest(id, event.Partial).Reason, "Going on was denied")
}

func TestANotificationWakesAParkedTask(t *testing.T) {
	calls := make(chan *tool.Call, 1)
	var notified atomic.Bool
	w := newWorld(t, useThenEcho("wait", "{}"), testTool("wait", tool.Read, func(_ context.Context, call *tool.Call, _ testArgs) (tool.Result, error) {
		if notified.Load() {
			return tool.Result{}, nil
		}
		calls <- call
		return tool.Result{}, tool.ErrWaiting
	}))
	id := w.create(task.Spec{})
	w.rest(id, event.Waiting)
	notified.Store(true)
	call := <-calls
	w.ok(call.Notify(t.Context(), "The build has ended."))
	done := w.rest(id, event.Done)
	contains(t, done.Answer, "The build has ended.")
	w.ok(call.Notify(t.Context(), "Too late."))
	if after := w.rest(id, event.Done); after.Seq != done.Seq {
		t.Fatal("a finished task was woken")
	}
}
