package router

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// After a refusal, requests are spaced out, for a provider may report no
	// limits. The gap doubles with each refusal and shrinks with each reply.
	firstGap   = 100 * time.Millisecond
	longestGap = 15 * time.Second
)

// limiter paces all requests to one provider, first come first served. It
// delays nothing until the provider reports a limit or refuses a request.
type limiter struct {
	// turn is held by the request that goes next.
	turn chan struct{}
	// news wakes the holder of the turn.
	news chan struct{}

	mu         sync.Mutex
	allowances [measures]allowance
	// taken sums the demands of all requests so far.
	taken demand
	// heard is the number of the newest request whose headers were read.
	heard     float64
	heldUntil time.Time
	gap       time.Duration
	lastSent  time.Time
	lastHold  time.Time
}

// ticket is a request's place in the limiter's accounts.
type ticket struct {
	sent  time.Time
	taken demand
}

func newLimiter() *limiter {
	return &limiter{turn: make(chan struct{}, 1), news: make(chan struct{}, 1)}
}

// admit waits until a prompt of that size may be sent. It trusts the headers
// for longestWait at most, and then lets the provider speak for itself.
func (l *limiter) admit(ctx context.Context, tokens int) (ticket, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ticket{}, ctx.Err()
	}
	need := demand{requests: 1, promptTokens: float64(tokens), outputTokens: 1}
	for patience := time.Now().Add(longestWait); ; {
		admitted, wait := l.try(need, patience)
		if wait <= 0 {
			return admitted, nil
		}
		select {
		case <-time.After(wait):
		case <-l.news:
		case <-ctx.Done():
			return ticket{}, ctx.Err()
		}
	}
}

func (l *limiter) try(need demand, patience time.Time) (ticket, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	wait := max(l.heldUntil.Sub(now), l.lastSent.Add(l.gap).Sub(now))
	for of, allowance := range l.allowances {
		wait = max(wait, min(allowance.wait(now, need[of]), patience.Sub(now)))
	}
	if wait > 0 {
		return ticket{}, wait
	}
	for of := range measures {
		l.allowances[of].take(now, need[of])
		l.taken[of] += need[of]
	}
	l.lastSent = now
	return ticket{sent: now, taken: l.taken}, 0
}

// observe reads a response's headers. They tell of the moment when its request
// arrived, so what has been sent since is taken off.
func (l *limiter) observe(t ticket, header http.Header) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.taken[requests] < l.heard {
		return
	}
	for of := range measures {
		if reported, ok := readAllowance(header, of); ok {
			reported.left -= l.taken[of] - t.taken[of]
			reported.at = t.sent
			l.allowances[of], l.heard = reported, t.taken[requests]
		}
	}
	select {
	case l.news <- struct{}{}:
	default:
	}
}

// hold stops all requests for a while after a refusal. Requests that were
// already under way at the last hold say nothing new about the gap.
func (l *limiter) hold(t ticket, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if until := now.Add(wait); until.After(l.heldUntil) {
		l.heldUntil = until
	}
	if t.sent.After(l.lastHold) {
		l.gap, l.lastHold = min(max(2*l.gap, firstGap), longestGap), now
	}
}

// ease follows a reply.
func (l *limiter) ease() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gap -= l.gap / 5; l.gap < firstGap/2 {
		l.gap = 0
	}
}
