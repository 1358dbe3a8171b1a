package router

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// measure is what a rate limit counts.
type measure int

const (
	requests measure = iota
	promptTokens
	outputTokens
	measures
)

// demand is an amount of each measure.
type demand [measures]float64

// allowance is a provider's token bucket as last reported. The zero value is
// no limit.
type allowance struct {
	limit, left, perSecond float64
	at                     time.Time
}

func (a allowance) leftAt(now time.Time) float64 {
	return min(a.limit, a.left+a.perSecond*now.Sub(a.at).Seconds())
}

// wait is how long until the amount is there, or the bucket full.
func (a allowance) wait(now time.Time, amount float64) time.Duration {
	short := min(amount, a.limit) - a.leftAt(now)
	if a.limit == 0 || short <= 1e-6 {
		return 0
	}
	return time.Duration(math.Ceil(min(short/a.perSecond, longestWait.Seconds()) * float64(time.Second)))
}

func (a *allowance) take(now time.Time, amount float64) {
	a.left, a.at = a.leftAt(now)-min(amount, a.limit), now
}

// rateHeaders names the limit, the remainder and the time until the bucket is
// full: Anthropic's, then those of OpenAI, Groq and xAI, then Mistral's.
func rateHeaders(of measure) [][3]string {
	anthropic := func(name string) [3]string {
		name = "Anthropic-Ratelimit-" + name
		return [3]string{name + "-Limit", name + "-Remaining", name + "-Reset"}
	}
	common := func(name string) [3]string {
		return [3]string{"X-Ratelimit-Limit-" + name, "X-Ratelimit-Remaining-" + name, "X-Ratelimit-Reset-" + name}
	}
	switch of {
	case requests:
		return [][3]string{anthropic("Requests"), common("Requests"), common("Req-Minute")}
	case promptTokens:
		return [][3]string{anthropic("Input-Tokens"), common("Tokens"), common("Tokens-Minute")}
	default:
		return [][3]string{anthropic("Output-Tokens")}
	}
}

// readAllowance takes a limit without a usable reset to be per minute.
func readAllowance(header http.Header, of measure) (allowance, bool) {
	for _, names := range rateHeaders(of) {
		limit, limitErr := strconv.ParseInt(header.Get(names[0]), 10, 64)
		left, leftErr := strconv.ParseInt(header.Get(names[1]), 10, 64)
		if limitErr != nil || leftErr != nil || limit <= 0 || left < 0 {
			continue
		}
		found := allowance{limit: float64(limit), left: float64(left), perSecond: float64(limit) / 60}
		if reset := untilReset(header, names[2]); reset > 0 && left < limit {
			found.perSecond = float64(limit-left) / reset.Seconds()
		}
		return found, true
	}
	return allowance{}, false
}

// untilReset reads "6m0s", "1.5" or an instant, which it measures by the
// provider's own clock.
func untilReset(header http.Header, name string) time.Duration {
	text := header.Get(name)
	if instant, err := time.Parse(time.RFC3339, text); err == nil {
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		// Both are in whole seconds, and too quick a pace would be refused.
		return instant.Sub(now) + time.Second
	}
	for _, spelling := range []string{text, text + "s"} {
		if wait, err := time.ParseDuration(spelling); err == nil && wait <= 24*time.Hour {
			return wait
		}
	}
	return 0
}
