package llm

import (
	"fmt"
	"time"
)

// Failure classifies an Error. The adapter decides it, so that nothing
// further away has to read a vendor's wording.
type Failure string

// The kinds of failure.
const (
	// Unreachable: no connection was made, so nothing was sent.
	Unreachable Failure = "unreachable"
	// Transient: overload, a server error, or a stream that broke or stalled.
	Transient Failure = "transient"
	// RateLimited: too many requests or tokens for now.
	RateLimited Failure = "rate_limited"
	// OutOfQuota: the account's credit or quota is spent.
	OutOfQuota Failure = "out_of_quota"
	// BadKey: the key is missing, wrong or not allowed to do this.
	BadKey Failure = "bad_key"
	// NoSuchModel: the model is unknown or retired.
	NoSuchModel Failure = "no_such_model"
	// Overflow: the request does not fit the model's window.
	Overflow Failure = "overflow"
	// BadCall: the provider could not parse the model's own tool call.
	BadCall Failure = "bad_call"
	// Invalid: the provider refuses the request for any other reason.
	Invalid Failure = "invalid"
)

// Error is a failed attempt at a request.
type Error struct {
	Failure Failure
	// Status is the HTTP status, or 0 if no response came. An error inside a
	// stream has 200.
	Status int
	// Message is the provider's own explanation.
	Message string
	// RetryAfter is how long the provider asked to wait, if it did.
	RetryAfter time.Duration
	// Window is the real size of the window, if an Overflow named it.
	Window int
}

func (e *Error) Error() string {
	if e.Status >= 400 {
		return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status)
	}
	return e.Message
}
