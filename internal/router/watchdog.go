package router

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"halley/internal/llm"
)

const (
	idleLimit = 2 * time.Minute
	// A model may think, and a local one load and read its prompt, in silence.
	reasoningIdleLimit = 5 * time.Minute
	localIdleLimit     = 15 * time.Minute
	// keepAliveFactor is how many idle limits a stream may last on pings alone.
	keepAliveFactor = 4
)

func idleLimitFor(p *provider, model llm.Model) time.Duration {
	limit := idleLimit
	switch {
	case p.nearby():
		limit = localIdleLimit
	case model.Reasoning:
		limit = reasoningIdleLimit
	}
	return cmp.Or(p.IdleLimit, limit)
}

// watchdog ends an attempt that has gone quiet, by cancelling its context with
// an *llm.Error as the cause.
type watchdog struct {
	limit         time.Duration
	bytes, deltas *time.Timer
	cancel        context.CancelCauseFunc
}

func watch(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	after := func(wait time.Duration) *time.Timer {
		return time.AfterFunc(wait, func() {
			cancel(&llm.Error{Failure: llm.Transient, Message: fmt.Sprintf("it wrote nothing for %s", spoken(wait))})
		})
	}
	return ctx, &watchdog{limit: limit, bytes: after(limit), deltas: after(keepAliveFactor * limit), cancel: cancel}
}

func (w *watchdog) sawBytes() { w.bytes.Reset(w.limit) }
func (w *watchdog) sawDelta() { w.deltas.Reset(keepAliveFactor * w.limit) }

func (w *watchdog) stop() {
	w.bytes.Stop()
	w.deltas.Stop()
	w.cancel(nil)
}
