package wire

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
)

// longestPause separates a rate limit from a spent quota.
const longestPause = 24 * time.Hour

// failureOf decides from the status and the lower-cased words of an error.
// Words come first, since vendors give the same fault different statuses.
func failureOf(status int, words string, wait time.Duration) llm.Failure {
	says := func(phrases ...string) bool { return containsAny(words, phrases...) }
	limited := status == http.StatusTooManyRequests
	switch {
	case says("tool_use_failed", "output_parse_failed", "parsing tool call", "parse tool call",
		"failed to parse input at pos", "does not match the expected"):
		return llm.BadCall
	case status == http.StatusPaymentRequired,
		says("insufficient_quota", "billing_error", "billing_hard_limit", "billing_not_active", "spend_limit_reached",
			"credit balance", "insufficient balance", "insufficient credits", "available credits", "any credits",
			"spending limit", "spending cap", "credits are depleted", "api usage limits", "key limit exceeded"),
		limited && (wait > longestPause || says("perday", "models-per-day", "monthly", "per month", "limit: 0,")):
		return llm.OutOfQuota
	// One request above the limit per minute never passes until it is shorter.
	case says("request too large"):
		return llm.Overflow
	case limited:
		return llm.RateLimited
	case status == http.StatusRequestEntityTooLarge,
		says("context_length_exceeded", "exceed_context_size", "prompt_too_long", "prompt is too long", "input is too long",
			"prompt too long", "maximum context length", "maximum prompt length", "maximum model length", "context window",
			"context size", "exceed context limit", "exceeds the context length", "context length of only",
			"greater than the context length", "context length is only", "exceeds the maximum number of tokens",
			"reduce the length of the messages", "exceeded model token limit", "input tokens exceed"):
		return llm.Overflow
	case status == http.StatusUnauthorized,
		says("api_key_invalid", "invalid_api_key", "api key not valid", "api key expired", "incorrect api key", "organization_on_hold"):
		return llm.BadKey
	case says("model_not_found", "model_decommissioned", "invalid_model", "invalid model", "not a valid model",
		"model not exist", "model not found", "unknown model"),
		status == http.StatusNotFound && says("model", "no endpoints found"):
		return llm.NoSuchModel
	// A moderation filter, and what llama.cpp cannot do with the loaded model.
	case says("was flagged", "requires --jinja", "input is not supported"):
		return llm.Invalid
	case status == http.StatusForbidden:
		return llm.BadKey
	// Groq says 498 for a lack of capacity, and Google 499 for a cancelled call.
	case status == http.StatusRequestTimeout, status == http.StatusConflict,
		status >= 498 && status != http.StatusNotImplemented:
		return llm.Transient
	}
	return llm.Invalid
}

// impliedStatus is the status that an error inside a stream would have had.
func impliedStatus(inner gjson.Result, words string) int {
	for _, field := range []string{"status_code", "code", "status"} {
		if status := int(inner.Get(field).Int()); status >= 400 && status < 600 {
			return status
		}
	}
	switch {
	case containsAny(words, "rate_limit", "too_many_requests", "resource_exhausted"):
		return http.StatusTooManyRequests
	case containsAny(words, "authentication_error", "permission_error"):
		return http.StatusUnauthorized
	case containsAny(words, "not_found_error"):
		return http.StatusNotFound
	case containsAny(words, "invalid_", "_policy", "image_", "_mismatch"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// windowIn finds the size of the window in the words of an overflow.
func windowIn(words string) int {
	for _, pattern := range []string{
		`> (\d+) maximum`,
		`context limit: \d+ \+ \d+ > (\d+)`,
		`(\d+) maximum context length`,
		`(?:context|prompt|model) (?:length|size|window)(?: is| of)?(?: only)? \(?(\d+)`,
		`tokens allowed \(?(\d+)`,
		`limit(?: of|:)? (\d+)`,
	} {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(words); match != nil {
			if window, err := strconv.Atoi(match[1]); err == nil {
				return window
			}
		}
	}
	return 0
}

// retryAfter finds the wait in the headers, in Google's RetryInfo or in the
// message, which is all that an error inside a stream has.
func retryAfter(header http.Header, inner gjson.Result, words string) time.Duration {
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	waits := []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"}
	// Google names a wait of seconds even when the day's quota is spent.
	if !strings.Contains(words, "perday") {
		waits = append(waits, inner.Get("details.#(retryDelay).retryDelay").Str)
		if match := regexp.MustCompile(`(?:try again|retry) in ((?:[\d.]+(?:ms|h|m|s))+)`).FindStringSubmatch(words); match != nil {
			waits = append(waits, match[1])
		}
	}
	for _, text := range waits {
		if wait, err := time.ParseDuration(text); err == nil && wait > 0 {
			return wait
		}
	}
	return 0
}
