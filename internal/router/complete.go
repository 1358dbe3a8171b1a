package router

import (
	"context"
	"errors"
	"slices"
	"time"

	"halley/internal/llm"
)

// turn is one call of Complete.
type turn struct {
	*Router
	job     Job
	outcome Outcome
}

// Complete gets one whole reply from the first of the job's models that can
// give it. Its own errors are *OverflowError, *BadCallError and
// *ExhaustedError; those of the job's functions and of the context pass through.
func (r *Router) Complete(ctx context.Context, job Job) (Outcome, error) {
	if len(job.Models) == 0 {
		return Outcome{}, errors.New("a turn needs at least one model")
	}
	t := &turn{Router: r, job: job}
	var defeats []*defeat
	for queue := r.health.ordered(job.Models); len(queue) > 0; {
		model := queue[0]
		queue = queue[1:]
		err := t.ask(ctx, model, len(queue) == 0)
		lost, ok := errors.AsType[*defeat](err)
		if !ok {
			if err == nil && len(defeats) > 0 {
				t.warn(exhausted(defeats).Reason + " " + model.Name() + " answered instead.")
			}
			return t.outcome, err
		}
		defeats = append(defeats, lost)
		if lost.ofProvider() {
			r.health.setAside(model.Provider, lost.retryAfter)
			queue = slices.DeleteFunc(queue, func(m llm.Model) bool { return m.Provider == model.Provider })
		} else if lost.failure != llm.Invalid {
			r.health.setAside(model.Name(), lost.retryAfter)
		}
		if len(queue) > 0 {
			t.tell(lost.reason + " Trying " + queue[0].Name() + ".")
		}
	}
	return t.outcome, exhausted(defeats)
}

// ask tries one model until it replies. Its error is a *defeat if the next
// model should be asked.
func (t *turn) ask(ctx context.Context, model llm.Model, last bool) error {
	request, err := t.job.Request(model)
	if err != nil {
		return err
	}
	request.Model = model
	estimate := request.EstimateTokens()
	tries := retries{last: last, replies: t.health.get(model.Name()).replies}
	for {
		p, err := t.reach(ctx, model)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return &defeat{failure: llm.NoSuchModel, lasting: true, unreached: true, reason: sentence(t.masked(err.Error()))}
		}
		a := &attempt{provider: p, request: request, estimate: estimate}
		a.request.MaxOutput = outputLimit(request, t.health.window(model), estimate)
		reply, err := t.send(ctx, a)
		if err == nil {
			return t.accept(a, reply)
		}
		if a.failure == nil {
			return err
		}
		if err := t.prepareRetry(ctx, a, &tries); err != nil {
			return err
		}
	}
}

func (t *turn) accept(a *attempt, reply llm.Reply) error {
	model := a.request.Model
	t.health.replied(model)
	t.limiter(model.Provider).ease()
	if window := cutWindow(a.provider, a.request, a.estimate, reply.Usage); window > 0 {
		return overflow(model, window, cutAdvice(a.provider, model, reply.Usage.Prompt(), a.estimate))
	}
	t.outcome.Model, t.outcome.Reply = model, reply
	t.outcome.Warnings = append(t.outcome.Warnings, reply.Warnings...)
	return nil
}

// prepareRetry returns nil once the model may be tried again after a failed attempt.
func (t *turn) prepareRetry(ctx context.Context, a *attempt, tries *retries) error {
	model, failure := a.request.Model, a.failure
	switch failure.Failure {
	case llm.Overflow:
		if failure.Window < leastWindow {
			return overflow(model, 0, "")
		}
		t.health.learnWindow(model, failure.Window)
		// It may be only the room asked for the reply that did not fit.
		if a.estimate < failure.Window && outputLimit(a.request, failure.Window, a.estimate) < a.request.MaxOutput {
			return nil
		}
		return overflow(model, failure.Window, "")
	case llm.BadCall:
		if tries.badCalls++; tries.badCalls > 1 {
			return &BadCallError{Model: model, Message: failure.Message}
		}
		t.tell(model.Name() + " wrote a tool call that could not be read. Trying again.")
		return nil
	}
	wait, again := tries.after(a, t.health.get(model.Name()))
	if !again {
		return t.defeatBy(a)
	}
	if failure.Failure == llm.RateLimited {
		t.limiter(model.Provider).hold(a.ticket, wait)
	}
	t.tell(happened(a) + " Trying again in " + spoken(wait) + ".")
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turn) tell(reason string) {
	if t.job.OnRetry != nil {
		t.job.OnRetry(reason)
	}
}

func (t *turn) warn(warning string) {
	if !slices.Contains(t.outcome.Warnings, warning) {
		t.outcome.Warnings = append(t.outcome.Warnings, warning)
	}
}
