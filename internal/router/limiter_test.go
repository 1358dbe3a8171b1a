package router

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

// crowd has ten agents take five turns each.
func crowd(t *testing.T, r *Router, prompt string) {
	job := asking(t, r, prompt, "a/one")
	var agents sync.WaitGroup
	for range 10 {
		agents.Go(func() {
			for range 5 {
				if _, err := r.Complete(t.Context(), job); err != nil {
					t.Error(err)
				}
			}
		})
	}
	agents.Wait()
}

func slowly(delay time.Duration, next answer) answer {
	return func(request *http.Request) (*http.Response, error) {
		time.Sleep(delay)
		return next(request)
	}
}

// limited lets six requests through in a minute, and counts its refusals.
type limited struct {
	// take returns how many more would pass, and the times until one and all would.
	take     func() (ok bool, left float64, next, full time.Duration)
	headers  func(left float64, full time.Duration) []string
	hints    bool
	refusals atomic.Int64
}

func refilling() func() (bool, float64, time.Duration, time.Duration) {
	const each = float64(10 * time.Second)
	bucket := rate.NewLimiter(rate.Every(10*time.Second), 6)
	return func() (bool, float64, time.Duration, time.Duration) {
		ok, left := bucket.Allow(), bucket.Tokens()
		return ok, left, time.Duration((1 - left) * each), time.Duration((6 - left) * each)
	}
}

func byTheMinute() func() (bool, float64, time.Duration, time.Duration) {
	var mu sync.Mutex
	counts := map[time.Time]float64{}
	return func() (bool, float64, time.Duration, time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		end := time.Now().Truncate(time.Minute).Add(time.Minute)
		counts[end]++
		return counts[end] <= 6, max(0, 6-counts[end]), time.Until(end), time.Until(end)
	}
}

func (l *limited) answer(request *http.Request) (*http.Response, error) {
	ok, left, next, full := l.take()
	var headers []string
	if l.headers != nil {
		headers = l.headers(left, full)
	}
	if ok {
		return slowly(time.Second, say("ok", headers...))(request)
	}
	l.refusals.Add(1)
	if l.hints {
		headers = append(headers, "Retry-After", fmt.Sprint(math.Ceil(next.Seconds())))
	}
	return slowly(50*time.Millisecond, refuse(429, "Rate limit reached", headers...))(request)
}

func TestTenAgentsUnderALowLimitSlowDownAndDoNotFail(t *testing.T) {
	whole := func(amount float64) string { return strconv.Itoa(int(amount)) }
	openAI := func(left float64, full time.Duration) []string {
		return []string{"x-ratelimit-limit-requests", "6", "x-ratelimit-remaining-requests", whole(left), "x-ratelimit-reset-requests", full.String()}
	}
	anthropicTokens := func(left float64, full time.Duration) []string {
		skewed := time.Now().Add(-time.Hour).UTC()
		return []string{
			"anthropic-ratelimit-input-tokens-limit", "6000", "anthropic-ratelimit-input-tokens-remaining", whole(left * 1000),
			"anthropic-ratelimit-input-tokens-reset", skewed.Add(full).Format(time.RFC3339), "Date", skewed.Format(http.TimeFormat),
		}
	}
	mistral := func(left float64, _ time.Duration) []string {
		return []string{"x-ratelimit-limit-req-minute", "6", "x-ratelimit-remaining-req-minute", whole(left)}
	}
	// Fifty requests need over seven minutes. Four of the first ten must be
	// refused, since nothing is known when they leave.
	for name, c := range map[string]struct {
		server   *limited
		refusals int64
		longest  time.Duration
	}{
		"requests in headers":         {&limited{headers: openAI, hints: true}, 6, 9 * time.Minute},
		"tokens in headers":           {&limited{headers: anthropicTokens, hints: true}, 10, 9 * time.Minute},
		"no reset and no Retry-After": {&limited{headers: mistral}, 6, 9 * time.Minute},
		"only Retry-After":            {&limited{hints: true}, 50, 12 * time.Minute},
		"nothing but a 429":           {&limited{}, 50, 15 * time.Minute},
	} {
		for kind, take := range map[string]func() func() (bool, float64, time.Duration, time.Duration){"refilling": refilling, "by the minute": byTheMinute} {
			t.Run(name+", "+kind, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					server := &limited{take: take(), headers: c.server.headers, hints: c.server.hints}
					r, _ := newRouter(t, twoLabs)
					w := connect(r, map[string][]answer{"a": {server.answer}})
					crowd(t, r, strings.Repeat("word", 992))
					wantBetween(t, "time", time.Since(w.began), 7*time.Minute, c.longest)
					if got := server.refusals.Load(); kind == "refilling" && got > c.refusals {
						t.Errorf("%d requests were refused, want at most %d", got, c.refusals)
					}
				})
			})
		}
	}
}

func TestNothingIsSlowedBelowTheLimit(t *testing.T) {
	for name, headers := range map[string][]string{
		"no headers": nil,
		"ample":      {"x-ratelimit-limit-requests", "5000", "x-ratelimit-remaining-requests", "4999", "x-ratelimit-reset-requests", "12ms"},
		"nonsense":   {"x-ratelimit-limit-requests", "-1", "x-ratelimit-remaining-requests", "-1", "x-ratelimit-limit-tokens", "NaN"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := newRouter(t, twoLabs)
				w := connect(r, map[string][]answer{"a": {slowly(200*time.Millisecond, say("ok", headers...))}})
				crowd(t, r, "hi")
				wantEqual(t, "time", time.Since(w.began), time.Second)
			})
		})
	}
}

func TestALimitOnRepliesAtOnceIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		var busy atomic.Bool
		connect(r, map[string][]answer{"a": {func(request *http.Request) (*http.Response, error) {
			if !busy.CompareAndSwap(false, true) {
				return refuse(429, "Too many concurrent requests", "Retry-After", "1")(request)
			}
			time.AfterFunc(100*time.Second, func() { busy.Store(false) })
			return trickle(100*time.Second, delta("ok"), ending(used(9)))(request)
		}}})
		crowd(t, r, "hi")
	})
}

func TestALimitThatNeverLiftsEndsAndHoldsUpNoOtherProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		w := connect(r, map[string][]answer{"a": {refuse(429, "slow down", "Retry-After", "20")}, "b": {say("from b")}})
		wantReply(t, r, asking(t, r, "hi", "a/one", "b/two"), "from b")
		wantEqual(t, "requests", w.hosts(), "a a a a a b")
		wantEqual(t, "wait for b", w.arrivals[5].at-w.arrivals[4].at, 0)
	})
}

func TestAQueueReservesNothingAndCanBeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		spent := say("ok", "x-ratelimit-limit-requests", "1000", "x-ratelimit-remaining-requests", "0", "x-ratelimit-reset-requests", "23h")
		w := connect(r, map[string][]answer{"a": {spent}})
		job, book := asking(t, r, "hi", "a/one"), &ledger{}
		wantReply(t, r, job, "ok")
		job.Reserve = book.reserve
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := r.Complete(ctx, job)
		wantEqual(t, "error", err, context.DeadlineExceeded)
		wantEqual(t, "reservations", len(book.reserved), 0)
		wantReply(t, r, job, "ok")
		wantEqual(t, "longest wait on headers alone", time.Since(w.began), time.Second+longestWait)
	})
}
