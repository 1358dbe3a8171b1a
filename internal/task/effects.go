package task

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/policy"
	"halley/internal/tool"
)

// Cause implements tool.Runtime. The intent is on disk before anything is sent,
// and an intent is never acted on twice.
func (r *runtime) Cause(ctx context.Context, key string, action tool.Action, send func(context.Context) (string, error)) (string, error) {
	return r.cause(ctx, key, action, send, func() (string, error) { return r.consent(ctx, key, false, []tool.Action{action}, 0) })
}

// CauseInTurn implements tool.Runtime. The approval is shared, but each action
// has an intent of its own.
func (r *runtime) CauseInTurn(ctx context.Context, actions []tool.Action, n int, send func(context.Context) (string, error)) (string, error) {
	key := func(i int) string { return strconv.Itoa(i + 1) }
	return r.cause(ctx, key(n), actions[n], send, func() (string, error) {
		// A trial's approval is a lasting grant, which must be there and be narrow.
		if r.options.Trial && !strings.Contains(policy.Narrowest(r.tool, actions...), "/") {
			return r.consent(ctx, key(n), false, actions[n:n+1], 0)
		}
		// A request shows what was unsent when it opened, and has the key of the first.
		first := n
		r.locked(func(s *state) {
			for i := range n {
				if s.call(r.call).requests[approvalKey(key(i))] != nil {
					first = i
				}
			}
		})
		return r.consent(ctx, key(first), false, actions[first:], n-first)
	})
}

func (r *runtime) cause(ctx context.Context, key string, action tool.Action, send func(context.Context) (string, error), consent func() (string, error)) (string, error) {
	if r.intended(key) {
		return r.outcome(key)
	}
	approval, err := consent()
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
		finished.Result, finished.Failed, finished.Unknown = err.Error(), true, errors.Is(err, tool.ErrUnanswered)
	}
	finished.Result = r.service.mask(ctx, r.claim.Owner, finished.Result)
	r.host.Record(finished)
	return r.outcome(key)
}

func (r *runtime) intended(key string) (intended bool) {
	r.locked(func(s *state) { intended = s.call(r.call).effect(key) != nil })
	return intended
}

// Pass implements tool.Runtime.
func (r *runtime) Pass(ctx context.Context, action tool.Action, send func(context.Context) (string, error)) error {
	switch verdict, err := r.decide(ctx, action); {
	case err != nil:
		return err
	case verdict == policy.Refuse:
		return tool.ErrReadOnly
	case verdict == policy.Ask:
		return tool.ErrNeedsConsent
	}
	var key string
	r.locked(func(s *state) {
		if !r.returned {
			key = fmt.Sprint("pass:", len(s.call(r.call).effects))
			r.add(r.member.id, event.EffectIntended{Call: r.call, Key: key, Summary: action.Summary})
		}
	})
	if key != "" {
		if err := r.sync(); err != nil {
			return err
		}
	}
	result, err := send(ctx)
	finished := event.EffectFinished{Call: r.call, Key: key, Result: result}
	if err != nil {
		finished.Result, finished.Failed, finished.Unknown = err.Error(), true, errors.Is(err, tool.ErrUnanswered)
	}
	r.locked(func(*state) {
		if key != "" && !r.returned && (!finished.Unknown || ctx.Err() == nil) {
			r.add(r.member.id, finished)
		}
	})
	return err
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
		intent.finished = &event.EffectFinished{Call: r.call, Key: key, Failed: settled.Decision != event.Approved, Unknown: settled.Decision == event.Withdrawn}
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
			result = history.Shorten(effect.finished.Result, 1000, "…")
		}
		fmt.Fprintf(&text, "\nIt had sent: %s (%s)", effect.Summary, result)
	}
	return text.String()
}
