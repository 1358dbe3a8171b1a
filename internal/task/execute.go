package task

import (
	"context"
	"errors"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/policy"
	"halley/internal/tool"
)

// Execute implements agent.Host. Every call of every agent goes through it.
func (h host) Execute(ctx context.Context, call history.Call, bound tool.Bound, resultBytes int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &runtime{host: h, call: call.ID, tool: call.Name, collected: map[*agentState]bool{}}
	h.locked(func(s *state) { r.options = s.options })
	var result tool.Result
	err := guarded(func() (err error) {
		result, err = r.run(ctx, call, bound, resultBytes)
		return err
	})
	h.locked(func(*state) { r.returned = true })
	if errors.Is(err, tool.ErrWaiting) || err != nil && ctx.Err() != nil {
		return err
	}
	if unavailable, ok := errors.AsType[*tool.UnavailableError](err); ok {
		h.Record(event.Notice{Text: unavailable.Message, Limiting: true})
	}
	if err != nil {
		result = tool.Result{Text: err.Error(), Failed: true}
	}
	return guarded(func() error { return r.finish(ctx, result, resultBytes) })
}

func (r *runtime) run(ctx context.Context, call history.Call, bound tool.Bound, resultBytes int) (tool.Result, error) {
	handle := &tool.Call{ID: call.ID, Task: r.claim.ID, Owner: r.claim.Owner, Agent: r.member.id, Options: r.options, ResultBytes: resultBytes, Runtime: r}
	handle.Mask = func(ctx context.Context, text string) (string, error) {
		return r.service.secrets.Mask(ctx, r.claim.Owner, text)
	}
	run := func(ctx context.Context) (tool.Result, error) { return bound.Run(ctx, handle) }
	switch verdict := policy.Admit(r.options.Mode, bound.Effect); {
	case verdict == policy.Refuse:
		return tool.Result{}, tool.ErrReadOnly
	case verdict == policy.Ask:
		return r.runExternal(ctx, call, run)
	case bound.Effect == tool.Local:
		return r.runLocal(ctx, run)
	}
	return run(ctx)
}

// runLocal records the start first, so that a crash cannot run the call twice.
// One that has waited or recorded progress is called again, and goes on by its keys.
func (r *runtime) runLocal(ctx context.Context, run func(context.Context) (tool.Result, error)) (tool.Result, error) {
	var started, resumable bool
	r.locked(func(s *state) {
		if started, resumable = s.call(r.call).started, s.call(r.call).resumable; !started {
			r.add(r.member.id, event.CallStarted{Call: r.call})
		}
	})
	if started && resumable {
		return run(ctx)
	}
	if started {
		return r.interrupted()
	}
	if err := r.sync(); err != nil {
		return tool.Result{}, err
	}
	result, err := run(ctx)
	if errors.Is(err, tool.ErrWaiting) {
		r.host.Record(event.CallWaiting{Call: r.call})
	}
	return result, err
}

func (r *runtime) interrupted() (tool.Result, error) {
	var keys []string
	r.locked(func(s *state) {
		for _, effect := range s.call(r.call).effects {
			keys = append(keys, effect.Key)
		}
	})
	for _, key := range keys {
		if _, err := r.outcome(key); errors.Is(err, tool.ErrWaiting) {
			return tool.Result{}, err
		}
	}
	text := "This call was interrupted by a pause or a restart, and may have done part of its work. Check before you repeat it."
	r.locked(func(s *state) { text += sentSoFar(s.call(r.call)) })
	return tool.Result{Text: text, Failed: true, Interrupted: true}, nil
}

// runExternal gates the whole call, so that no tool can forget to ask.
func (r *runtime) runExternal(ctx context.Context, call history.Call, run func(context.Context) (tool.Result, error)) (result tool.Result, err error) {
	action := tool.Action{Summary: "Run " + call.Name, Content: call.Arguments}
	text, err := r.Cause(ctx, "", action, func(ctx context.Context) (text string, err error) {
		if result, err = run(ctx); err == nil && result.Failed {
			err = errors.New(result.Text)
		}
		return result.Text, err
	})
	result.Text = text
	return result, err
}
