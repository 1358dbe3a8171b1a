package task_test

import (
	"context"
	"sync/atomic"
	"testing"

	"halley/internal/event"
	"halley/internal/tool"
)

func TestATrialGrantsNoWholeHostForSeveralWrites(t *testing.T) {
	actions := []tool.Action{note("a"), note("b")}
	actions[1].Target.Path = "/alerts"
	var sent atomic.Int32
	w := newWorld(t, useThenEcho("both", "{}"), testTool("both", tool.Read, func(ctx context.Context, call *tool.Call, _ testArgs) (tool.Result, error) {
		for n := range actions {
			if _, err := call.CauseInTurn(ctx, actions, n, func(context.Context) (string, error) { sent.Add(1); return "", nil }); err != nil {
				return tool.Result{}, err
			}
		}
		return tool.Result{Text: "sent"}, nil
	}))
	trial := w.launch(event.Options{Schedule: "weekly", Trial: true})
	for _, want := range []string{"POST example.com/notes", "POST example.com/alerts"} {
		request := w.asked(trial, event.Approval)
		if request.Grant != want {
			t.Errorf("got the grant %q, want %q", request.Grant, want)
		}
		w.ok(w.approveFor(request, event.Once))
	}
	w.rest(trial, event.Done)
	w.rest(w.launch(event.Options{Schedule: "weekly"}), event.Done)
	if sent.Load() != 4 {
		t.Errorf("two runs sent %d", sent.Load())
	}
}
