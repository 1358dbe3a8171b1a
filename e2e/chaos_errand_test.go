package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"halley/internal/testkit/rig"
)

// errand is one task of the chaos test, as its user lives through it.
type errand struct {
	*chaos
	name, task string
	// seen holds each event as it was first shown.
	seen []string
	// settled holds the requests whose decision the server has acknowledged.
	settled map[string]bool
	ended   bool
}

// attend goes on with each new server until the task has ended.
func (e *errand) attend(ctx context.Context) {
	e.settled = map[string]bool{}
	retry := time.NewTicker(5 * time.Millisecond)
	defer retry.Stop()
	for ; !e.ended && ctx.Err() == nil; <-retry.C {
		err := e.create(ctx)
		if err == nil {
			err = e.follow(ctx)
		}
		if refusal, refused := errors.AsType[*rig.Refusal](err); refused {
			e.t.Errorf("errand %s: %v", e.name, refusal)
			<-ctx.Done()
		}
	}
}

// create first looks for the task, which a server may have stored and died.
func (e *errand) create(ctx context.Context) error {
	if e.task != "" {
		return nil
	}
	goal := "Run errand " + e.name + "."
	var listed struct{ Tasks []struct{ Task, Goal string } }
	if err := e.Call(ctx, http.MethodGet, "/tasks", nil, &listed); err != nil {
		return err
	}
	for _, task := range listed.Tasks {
		if task.Goal == goal {
			e.task = task.Task
			return nil
		}
	}
	var created struct{ ID string }
	err := e.Call(ctx, http.MethodPost, "/tasks", map[string]any{"goal": goal, "allow": []string{"POST " + e.office.host() + "/" + granted}}, &created)
	e.task = created.ID
	return err
}

func (e *errand) follow(ctx context.Context) error {
	failure := e.settle(ctx)
	if failure != nil {
		return failure
	}
	err := e.Follow(ctx, e.task, fmt.Sprint("after=", len(e.seen)), func(text string) bool {
		e.seen = append(e.seen, text)
		pulse(e.steps)
		var line logLine
		if failure = json.Unmarshal([]byte(text), &line); line.Type == "request.opened" {
			failure = e.settle(ctx)
		}
		e.ended = line.Type == "task.ended"
		return failure == nil && !e.ended
	})
	return errors.Join(err, failure)
}

// settle decides each open request, and tells the truth about what arrived.
func (e *errand) settle(ctx context.Context) error {
	var task result
	if err := e.Call(ctx, http.MethodGet, "/tasks/"+e.task, nil, &task); err != nil {
		return err
	}
	for _, request := range task.Requests {
		if e.settled[request.ID] {
			continue
		}
		verb, path := "approve", sendPath.FindString(request.Summary)
		switch {
		case request.Kind == "stuck":
		case request.Kind == "outcome" && path != "":
			if e.office.count(path) == 0 {
				verb = "deny"
			}
		case request.Kind == "approval" && strings.HasPrefix(path, "/"+approvedOnce):
			e.allowed.Store(path, true)
		case request.Kind == "approval" && strings.HasPrefix(path, "/"+denied):
			verb = "deny"
		default:
			e.t.Errorf("errand %s has no cause to ask %v", e.name, request)
			verb = "deny"
		}
		err := e.Call(ctx, http.MethodPost, "/requests/"+request.ID+"/"+verb, struct{}{}, nil)
		// A conflict says that the server stored an earlier decision and died.
		if refusal, refused := errors.AsType[*rig.Refusal](err); err != nil && (!refused || refusal.Status != http.StatusConflict) {
			return err
		}
		e.settled[request.ID] = true
	}
	return nil
}

// check holds the errand to the promises, and counts what it went through.
func (e *errand) check(tally map[string]int) {
	t, failedBefore := e.t, e.t.Failed()
	got := e.show(e.task)
	wantEqual(t, "the ending of "+e.name, []any{got.Status, got.Answer, got.Reason, got.Requests}, []any{"done", "Reports read: 1 and 1.", "", "[]"})
	wantEqual(t, "the subagents of "+e.name, len(got.Agents), 2)
	for _, agent := range got.Agents {
		wantEqual(t, "the status of a subagent of "+e.name, agent.Status, "done")
	}
	for _, path := range sendsOf(e.name) {
		wantEqual(t, "arrivals of "+path, e.office.count(path), 1)
	}
	ran := slices.Sorted(slices.Values(e.linesOf(e.task, "ran.txt")))
	wantEqual(t, "commands that ran, without repeats", slices.Compact(slices.Clone(ran)), ran)

	var stored []string
	must(t, e.Follow(t.Context(), e.task, "until_rest=true", func(text string) bool {
		stored = append(stored, text)
		return true
	}))
	if !slices.Equal(stored, e.seen) {
		t.Errorf("the stored events of %s are not those that were shown:\n%s", e.name, strings.Join(e.seen, "\n"))
	}
	e.checkLog(stored, tally)
	if t.Failed() && !failedBefore {
		t.Logf("the log of %s:\n%s", e.name, strings.Join(stored, "\n"))
	}
}

func (e *errand) checkLog(stored []string, tally map[string]int) {
	decisions, times := map[string]bool{}, map[string]int{}
	for i, text := range stored {
		line := decode[logLine](e.t, text)
		wantEqual(e.t, "the sequence of "+e.name, line.Seq, i+1)
		tally["events"]++
		data := decode[struct{ ID, Kind, Call, Request, Text string }](e.t, string(line.Data))
		switch line.Type {
		case "request.opened":
			tally[data.Kind+" requests"]++
		case "request.settled":
			decisions[data.ID] = true
			times["a decision on "+data.ID]++
		case "effect.intended":
			if data.Request != "" {
				times["a use of the approval "+data.Request]++
			}
		case "call.finished":
			times["a result of "+data.Call]++
			if strings.Contains(data.Text, "call was interrupted") {
				tally["interrupted commands"]++
			}
		}
	}
	for what, count := range times {
		wantEqual(e.t, "times that "+e.name+" stored "+what, count, 1)
	}
	for request := range e.settled {
		wantEqual(e.t, "the acknowledged decision on "+request+" is stored", decisions[request], true)
	}
}
