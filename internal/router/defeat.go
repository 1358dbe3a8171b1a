package router

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"halley/internal/config"
	"halley/internal/llm"
)

// defeat is why a turn gave up on a model.
type defeat struct {
	failure llm.Failure
	// reason says what happened and what to do.
	reason     string
	retryAfter time.Duration
	// lasting is set if waiting cannot help.
	lasting bool
	// unreached and keyless are as in ExhaustedError.
	unreached, keyless bool
}

func (d *defeat) Error() string { return d.reason }

// ofProvider says that the provider's other models would fare no better.
func (d *defeat) ofProvider() bool { return d.failure == llm.BadKey || d.failure == llm.Unreachable }

func (t *turn) defeatBy(a *attempt) *defeat {
	d := &defeat{failure: a.failure.Failure, reason: happened(a) + " " + t.advice(a), retryAfter: a.failure.RetryAfter}
	d.unreached = d.failure == llm.Unreachable
	d.keyless = d.failure == llm.BadKey && a.provider.APIKeyEnv != "" && a.provider.key == ""
	switch d.failure {
	case llm.BadKey, llm.NoSuchModel, llm.Invalid:
		d.lasting = true
	case llm.Unreachable:
		// A model that was never reached is a mistake, not an outage. A
		// subagent's first turn follows closely on its orchestrator's last.
		d.lasting = !a.continues() && time.Since(t.health.get(a.provider.Name).lastReply) > longestWait
	}
	return d
}

func exhausted(defeats []*defeat) *ExhaustedError {
	var reasons []string
	var waits []time.Duration
	for _, d := range defeats {
		reasons = append(reasons, d.reason)
		switch {
		case d.failure == llm.OutOfQuota:
			waits = append(waits, cmp.Or(d.retryAfter, longestAside))
		case !d.lasting:
			waits = append(waits, max(d.retryAfter, longestWait))
		}
	}
	// A vendor's models often fail with the same words, which are said once.
	err := &ExhaustedError{Reason: strings.Join(slices.Compact(reasons), " "), Lasting: len(waits) == 0}
	err.Unreached = slices.ContainsFunc(defeats, func(d *defeat) bool { return d.unreached })
	err.Keyless = slices.ContainsFunc(defeats, func(d *defeat) bool { return d.keyless })
	if !err.Lasting {
		err.RetryAt = time.Now().Add(slices.Min(waits))
	}
	return err
}

// happened tells of a failed attempt in one sentence.
func happened(a *attempt) string {
	model, p := a.request.Model.Name(), a.provider
	var what string
	switch a.failure.Failure {
	case llm.Unreachable:
		return sentence(fmt.Sprintf("Cannot reach %s at %s: %s", model, p.BaseURL, rootCause(a.failure.Message)))
	case llm.BadKey:
		what = "The provider " + p.Name + " rejected the key"
		if p.key == "" {
			what = "The provider " + p.Name + " wants a key"
		}
	case llm.OutOfQuota:
		what = "The quota or credit at " + p.Name + " is spent"
	case llm.RateLimited:
		what = model + " is at its rate limit"
	case llm.NoSuchModel:
		what = "The model " + model + " is not available"
	case llm.Invalid:
		what = model + " refused the request"
	default:
		what = model + " failed"
	}
	return sentence(what + ": " + a.failure.Error())
}

// rootCause drops the URL, the address and the system calls that Go puts before
// the reason why no connection was made.
func rootCause(message string) string {
	if _, fault, ofCertificate := strings.Cut(message, "x509: "); ofCertificate {
		return fault
	}
	links := strings.Split(message, ": ")
	if strings.Contains(message, "proxyconnect") {
		return links[len(links)-1] + " (at the proxy)"
	}
	return links[len(links)-1]
}

func (t *turn) advice(a *attempt) string {
	p, table := a.provider, config.Key{"providers", a.provider.Name}
	const another = "choose another model with --model."
	switch failure := a.failure; {
	case failure.Failure == llm.Unreachable && p.Name == config.OwnProvider:
		return `Run "halley doctor".`
	case failure.Failure == llm.Unreachable && p.found:
		return "Start the server again, or " + another
	case failure.Failure == llm.Unreachable && p.nearby() && strings.HasPrefix(p.BaseURL, "http:"):
		return fmt.Sprintf("Start the server, or correct base_url under [%s] in %s.", table, t.cfg.File())
	case failure.Failure == llm.Unreachable:
		return fmt.Sprintf("Check the network, and base_url, proxy and ca_file in %s.", t.cfg.File())
	case failure.Failure == llm.BadKey && p.APIKeyEnv == "":
		return fmt.Sprintf("Put the key in an environment variable, and name that as api_key_env under [%s] in %s.", table, t.cfg.File())
	case failure.Failure == llm.BadKey && p.key == "":
		return p.missingKeyAdvice()
	case failure.Failure == llm.BadKey:
		return fmt.Sprintf("Set %s to a valid key.", p.APIKeyEnv)
	case failure.Failure == llm.NoSuchModel && p.dialect == "ollama":
		return `Fetch it with "ollama pull", or ` + another
	case failure.Failure == llm.NoSuchModel:
		return `Check its name against "halley models", or ` + another
	case failure.Failure == llm.Invalid:
		return "Check the model's settings, or " + another
	case failure.RetryAfter > longestWait:
		return fmt.Sprintf("Try again in %s, or %s", spoken(failure.RetryAfter), another)
	case failure.Failure == llm.OutOfQuota:
		return "Add credit or raise the limit there, or " + another
	}
	return "Try again later, or " + another
}

// masked hides every provider's key, as a gateway may repeat one that it was
// given for another. A very short key is a dummy, and may be an ordinary word.
func (r *Router) masked(text string) string {
	for _, p := range r.providers {
		if len(p.key) >= 8 {
			text = strings.ReplaceAll(text, p.key, "[key]")
		}
	}
	return text
}

func sentence(text string) string { return strings.TrimRight(text, ". ") + "." }

// spoken gives a wait in the largest unit of which it has two.
func spoken(wait time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "days"}, {time.Hour, "hours"}, {time.Minute, "minutes"}, {time.Second, "seconds"}} {
		if count := wait.Round(unit.size) / unit.size; wait >= 2*unit.size || unit.size == time.Second && count > 1 {
			return fmt.Sprintf("%d %s", count, unit.name)
		}
	}
	return "a second"
}
