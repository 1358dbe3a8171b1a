package task

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/tool"
)

var errReadOnly = errors.New("Not done: the user has made this task read-only, so nothing may be sent or changed outside the workspace.")

// Cause implements tool.Runtime. The intent is on disk before anything is sent,
// and an intent is never acted on twice.
func (r *runtime) Cause(ctx context.Context, key string, action tool.Action, send func(context.Context) (string, error)) (string, error) {
	if r.intended(key) {
		return r.outcome(key)
	}
	approval, err := r.consent(key, action)
	if err != nil {
		return "", err
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	r.host.Record(event.EffectIntended{Call: r.call, Key: key, Summary: action.Summary, Request: approval})
	if err := r.sync(); err != nil {
		return "", err
	}
	result, err := send(ctx)
	if err != nil && ctx.Err() != nil {
		return "", err // The outcome is unknown, and goes to the user when the task goes on.
	}
	finished := event.EffectFinished{Call: r.call, Key: key, Result: result}
	if err != nil {
		finished.Result, finished.Failed = err.Error(), true
	}
	r.host.Record(finished)
	return r.outcome(key)
}

func (r *runtime) intended(key string) (intended bool) {
	r.locked(func(s *state) { intended = s.call(r.call).effect(key) != nil })
	return intended
}

// consent returns the approval that an action needs, or "" if a grant covers it.
func (r *runtime) consent(key string, action tool.Action) (approval string, err error) {
	switch r.verdict(tool.External) {
	case policy.Allow:
		return "", nil
	case policy.Refuse:
		return "", errReadOnly
	}
	settled, err := r.request("approve:"+key, event.RequestOpened{Kind: event.Approval, Summary: action.Summary, Content: action.Content})
	if err != nil {
		return "", err
	}
	if settled.Decision != event.Approved {
		return "", errors.New("Not done: the user did not approve it." + remark(settled))
	}
	return settled.ID, nil
}

func (r *runtime) verdict(effect tool.Effect) (verdict policy.Verdict) {
	r.locked(func(s *state) { verdict = policy.Decide(s.options, r.tool, effect) })
	return verdict
}

func remark(settled event.RequestSettled) string {
	if settled.Text == "" {
		return ""
	}
	return " The user says: " + settled.Text
}

// outcome returns what came of an intent. If a crash left that unknown, the
// user is asked.
func (r *runtime) outcome(key string) (string, error) {
	var intent effect
	r.locked(func(s *state) { intent = *s.call(r.call).effect(key) })
	if intent.finished == nil {
		settled, err := r.request("outcome:"+key, event.RequestOpened{
			Kind:    event.Outcome,
			Summary: "Halley was interrupted and cannot tell whether this took place: " + intent.Summary + ". Approve if it did, and deny if it did not.",
		})
		if err != nil {
			return "", err
		}
		intent.finished = &event.EffectFinished{Call: r.call, Key: key, Failed: settled.Decision != event.Approved}
		intent.finished.Result = "Halley was interrupted while sending this, and has not sent it again. " + verdictOn(settled) + remark(settled)
		r.host.Record(*intent.finished)
	}
	if intent.finished.Failed {
		return "", errors.New(intent.finished.Result)
	}
	return intent.finished.Result, nil
}

func verdictOn(settled event.RequestSettled) string {
	switch settled.Decision {
	case event.Approved:
		return "The user confirms that it took place."
	case event.Denied:
		return "The user confirms that it did not take place."
	}
	return "Its outcome is unknown."
}

// sentSoFar tells a model what an unfinished call has done outside.
func sentSoFar(call *callState) string {
	var text strings.Builder
	for _, effect := range call.effects {
		result := "outcome unknown"
		if effect.finished != nil {
			result = effect.finished.Result
		}
		fmt.Fprintf(&text, "\nIt had sent: %s (%s)", effect.Summary, result)
	}
	return text.String()
}
