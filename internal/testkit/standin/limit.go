package standin

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"halley/internal/llm"
)

// admit takes one request from the allowance and reports it in the headers.
func (s *Server) admit(header http.Header) *Error {
	if s.allowance == nil {
		return nil
	}
	limit := s.options.Limit
	admitted, left := s.allowance.Allow(), s.allowance.Tokens()
	each := float64(limit.Per) / float64(limit.Requests)
	untilFull := time.Duration((float64(limit.Requests) - left) * each).Round(time.Millisecond)
	untilNext := time.Duration((1 - left) * each).Round(time.Millisecond)
	total, remaining := strconv.Itoa(limit.Requests), strconv.Itoa(int(left))

	switch s.API {
	case llm.Gemini:
		// Google sends no such headers, and names the wait in the error.
	case llm.Anthropic:
		header.Set("Anthropic-Ratelimit-Requests-Limit", total)
		header.Set("Anthropic-Ratelimit-Requests-Remaining", remaining)
		header.Set("Anthropic-Ratelimit-Requests-Reset", time.Now().Add(untilFull+time.Second).UTC().Format(time.RFC3339))
	default:
		header.Set("X-Ratelimit-Limit-Requests", total)
		header.Set("X-Ratelimit-Remaining-Requests", remaining)
		header.Set("X-Ratelimit-Reset-Requests", untilFull.String())
	}
	if admitted {
		return nil
	}
	if s.API == llm.Gemini {
		return invalid("You exceeded your current quota, please check your plan and billing details. Please retry in %.3fs.",
			untilNext.Seconds()).withStatus(http.StatusTooManyRequests)
	}
	header.Set("Retry-After", strconv.Itoa(int(math.Ceil(untilNext.Seconds()))))
	return invalid("Rate limit reached for requests per min (RPM): Limit %s. Please try again in %s.", total, untilNext).
		withStatus(http.StatusTooManyRequests).coded("rate_limit_exceeded")
}
