package router

import (
	"math/rand/v2"
	"time"

	"halley/internal/llm"
)

const (
	maxTries  = 5
	firstWait = 2 * time.Second
	// longestWait is the most that is waited while another model could be asked.
	longestWait = time.Minute
	// lastResortWait is the most that the last model may ask for.
	lastResortWait = 5 * time.Minute
	// A connection that fails at once is tried once more, after redialWait.
	redialWait = 500 * time.Millisecond
)

// retries counts one turn's failures with one model.
type retries struct {
	// last says that no other model is left to ask.
	last             bool
	failed, badCalls int
	redialled        bool
	// replies is the model's count of replies when this turn last looked.
	replies int
}

// after says whether to try again after a failed attempt, and how soon.
func (r *retries) after(a *attempt, model record) (time.Duration, bool) {
	switch a.failure.Failure {
	case llm.Transient:
	case llm.RateLimited:
		// While the model serves other agents, this one is only waiting its turn.
		if model.streams > 0 || model.replies > r.replies {
			r.failed = min(r.failed, 1)
		}
		r.replies = model.replies
	case llm.Unreachable:
		if !isOutage(a, model) {
			again := !r.redialled && a.took < redialWait
			r.redialled = true
			return redialWait, again
		}
	default:
		return 0, false
	}
	r.failed++
	asked := a.failure.RetryAfter
	if r.failed == maxTries || asked > lastResortWait || asked > longestWait && !r.last {
		return 0, false
	}
	return backoff(r.failed, asked), true
}

// isOutage tells a network that dropped in mid-task, which is worth waiting
// for, from a wrong address or a stopped server, which the user must mend.
func isOutage(a *attempt, model record) bool {
	return model.replies > 0 && !a.provider.nearby() && a.continues()
}

// backoff is 2, 6, 18 and 54 s, which outlasts a limit per minute, and up to a
// tenth more. A wait that the provider names takes its place, but with a floor,
// or hints of milliseconds would use up every try at once.
func backoff(failed int, asked time.Duration) time.Duration {
	wait := firstWait
	for range failed - 1 {
		wait *= 3
	}
	if asked > 0 {
		wait = max(asked, wait/20)
	}
	return wait + rand.N(min(wait, longestWait)/10)
}
