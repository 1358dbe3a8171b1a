package router

import (
	"context"
	"fmt"
	"time"

	"halley/internal/llm"
)

// Job is one turn to be had from the first model that can give it.
type Job struct {
	// Models are tried in order.
	Models []llm.Model
	// Request renders the turn for a model. Its error is returned as it is.
	Request func(llm.Model) (llm.Request, error)
	// Reserve, if set, is called before each paid attempt, and its error is
	// returned as it is. settle is then called once: with the real cost, with 0
	// for a definite rejection, or with worstUSD if the cost is unknown.
	Reserve func(ctx context.Context, model string, worstUSD float64) (settle func(usd float64), err error)
	// OnDelta, if set, is given the reply as it is written.
	OnDelta func(llm.Delta)
	// OnRetry, if set, is told why another attempt follows. The deltas so far
	// are void.
	OnRetry func(reason string)
}

// Outcome is a whole reply and its cost. Beside an error, only the cost and
// the warnings are set.
type Outcome struct {
	Model llm.Model
	Reply llm.Reply
	// CostUSD includes the attempts that failed and may have been billed.
	CostUSD float64
	// Estimated is set if a price or a count of tokens was unknown.
	Estimated bool
	// Warnings are for the user, and include those of the reply.
	Warnings []string
}

// OverflowError says that the request does not fit: compact it and try again.
type OverflowError struct {
	Model llm.Model
	// Window, if above 0, is the real window, smaller than Model.Context.
	Window int
	// Advice is set if the server cut the prompt in silence, and tells the user
	// how to raise the window.
	Advice string
}

func (e *OverflowError) Error() string {
	if e.Advice != "" {
		return e.Advice
	}
	return fmt.Sprintf("The conversation does not fit the window of %s.", e.Model.Name())
}

// BadCallError says that the provider could not parse the model's own tool
// call, twice. Message is for the model.
type BadCallError struct {
	Model   llm.Model
	Message string
}

func (e *BadCallError) Error() string {
	return fmt.Sprintf("%s wrote a tool call that could not be read: %s", e.Model.Name(), e.Message)
}

// ExhaustedError says that every model failed.
type ExhaustedError struct {
	// Reason says what happened and what to do.
	Reason string
	// Lasting is set if waiting cannot help, as when a model was never reached.
	Lasting bool
	// RetryAt is when to try again, unless Lasting.
	RetryAt time.Time
	// Unreached is set if a model's server did not answer, and Keyless if the
	// variable of its key is not set. Neither lasts for work that has had the model before.
	Unreached, Keyless bool
}

func (e *ExhaustedError) Error() string { return e.Reason }

// NoModelError says that there is no key and no local model.
type NoModelError struct{ Message string }

func (e *NoModelError) Error() string { return e.Message }
