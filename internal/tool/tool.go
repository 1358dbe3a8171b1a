package tool

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"halley/internal/event"
)

// Effect says what a call can change, which decides whether it needs consent
// and what happens to it after a crash.
type Effect string

// The effects.
const (
	// Read changes nothing but the task's own log, and is run again after a crash.
	Read Effect = "read"
	// Local changes the workspace. After a crash it is reported as interrupted.
	Local Effect = "local"
	// External changes the world. The call's arguments need consent, and it is
	// run at most once, so it cannot wait.
	External Effect = "external"
)

// Always is the effect of a tool whose arguments make no difference to it.
func Always[A any](effect Effect) func(A) Effect {
	return func(A) Effect { return effect }
}

// Spec defines a tool with the argument struct A. A field is optional if its
// json tag has omitempty; its jsonschema and jsonschema_description tags give
// limits, enums and the text that models read.
type Spec[A any] struct {
	Name string
	// Description is Markdown. Its first paragraph must stand alone: it is all
	// that a small model is shown.
	Description string
	// Ordered calls of one reply run one after another, in the reply's order.
	Ordered bool
	// Polls marks a tool that is called again and again to wait for
	// something, which is then not taken for a loop.
	Polls bool
	// Offered, if set, says which tasks have the tool.
	Offered func(event.Options) bool
	// Unfinished, if set, is asked when the orchestrator answers. Unless it
	// returns "", the answer is sent back with that text, which the user reads
	// too if the task then ends as partly done.
	Unfinished func(ctx context.Context, task string) string
	// LeftBehind, if set, is asked once an answer stands, even in a task that is
	// not offered the tool. It may add to outputs/, and returns what the user
	// should know of work that has not reached them, or "".
	LeftBehind func(ctx context.Context, task string) string
	Effect     func(A) Effect
	// Run returns ErrWaiting to be called again when the task next wakes. Any
	// other error goes to the model as the call's result.
	Run func(ctx context.Context, call *Call, args A) (Result, error)
}

// Tool is a Spec with its argument type erased.
type Tool struct {
	Name        string
	Description string
	Ordered     bool
	Polls       bool
	Offered     func(event.Options) bool
	Unfinished  func(ctx context.Context, task string) string
	LeftBehind  func(ctx context.Context, task string) string
	// Schema returns the JSON Schema of the arguments.
	Schema func() json.RawMessage
	// Bind checks a model's arguments. Its error is worded for the model.
	Bind func(arguments string) (Bound, error)
}

// Bound is a tool with valid arguments, ready to run.
type Bound struct {
	Effect Effect
	Run    func(ctx context.Context, call *Call) (Result, error)
}

// New makes a Tool. The schema is derived on first use, to keep start-up short.
func New[A any](spec Spec[A]) Tool {
	schema := sync.OnceValue(schemaOf[A])
	return Tool{
		Name:        spec.Name,
		Description: strings.TrimSpace(spec.Description),
		Ordered:     spec.Ordered,
		Polls:       spec.Polls,
		Offered:     spec.Offered,
		Unfinished:  spec.Unfinished,
		LeftBehind:  spec.LeftBehind,
		Schema:      func() json.RawMessage { return schema().text },
		Bind: func(arguments string) (Bound, error) {
			var args A
			if err := schema().decode(arguments, &args); err != nil {
				return Bound{}, err
			}
			run := func(ctx context.Context, call *Call) (Result, error) { return spec.Run(ctx, call, args) }
			return Bound{Effect: spec.Effect(args), Run: run}, nil
		},
	}
}
