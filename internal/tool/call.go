package tool

import (
	"context"
	"encoding/json"
	"time"

	"halley/internal/event"
)

// Call is one call of a tool by one agent.
type Call struct {
	// ID is Halley's own: unique in the task, safe in a file name, and the same
	// after a restart.
	ID      string
	Task    string
	Owner   string
	Agent   string
	Options event.Options
	// ResultBytes is how much text reaches the model uncut.
	ResultBytes int
	// Mask returns a text as a model would see it, with marks for the owner's secrets.
	Mask func(ctx context.Context, text string) (string, error)
	Runtime
}

// Runtime is what a call can ask of the task that it runs in. A key is chosen
// by the tool and scoped to the call. Using a key again, also after a restart,
// returns what the first use gave and does nothing new.
type Runtime interface {
	// Show passes live output to whoever is watching. It is not stored.
	Show(text string)
	// Notify sends the agent a message for its next step, unless it has
	// finished by then. It may be used after the call has returned.
	Notify(ctx context.Context, text string) error
	// Tell shows the user a notice, once in a turn. No model reads it.
	Tell(text string)
	// Steered reports whether the user has said something that the agent has
	// not yet read. A call that could wait long should then return early.
	Steered() bool

	// Record stores progress under a key.
	Record(ctx context.Context, key string, value json.RawMessage) error
	// Recall returns what Record stored, or nil.
	Recall(key string) json.RawMessage

	// Sleep returns ErrWaiting until that time, when a timer wakes the task.
	Sleep(until time.Time) error
	// Start starts a worker, and returns how it stands.
	Start(ctx context.Context, key string, worker Worker) (WorkerState, error)
	// Ask puts a question to the user, and returns ErrWaiting until it is settled.
	Ask(ctx context.Context, key string, question Question) (Answer, error)
	// Spend enters worstUSD in the ledger and then calls pay, which returns the
	// real cost. If pay fails, the worst case stands. Spend returns ErrWaiting
	// while the budget is too small.
	Spend(ctx context.Context, key string, worstUSD float64, pay func(context.Context) (Receipt, error)) (Receipt, error)
	// Cause is for an external effect that only shows while a call runs. It
	// calls send once, after the user has approved the action or a grant
	// covers it. It returns ErrWaiting until then, and while an outcome that
	// a crash left unknown is before the user.
	Cause(ctx context.Context, key string, action Action, send func(context.Context) (string, error)) (string, error)
	// CauseInTurn is Cause for actions[n], where the actions are sent in order
	// and one request shows them all. Its keys are the numbers from 1.
	CauseInTurn(ctx context.Context, actions []Action, n int, send func(context.Context) (string, error)) (string, error)
	// Pass calls send if a grant covers the action, and otherwise returns
	// ErrNeedsConsent or ErrReadOnly. It never waits, and may be used from many
	// goroutines and after the call has returned. While the call is open, the
	// intent and the outcome are logged as for Cause. For both, ErrUnanswered
	// from send means that the outcome is unknown.
	Pass(ctx context.Context, action Action, send func(context.Context) (string, error)) error
	// AskGrant is for work of several requests. It returns ErrWaiting until the
	// user has decided, and nil once a grant covers the action.
	AskGrant(ctx context.Context, key string, action Action) error
}

// Worker is an agent that a call starts.
type Worker struct {
	Type  string
	Brief string
	// Background workers report by a message to the agent that started them.
	Background bool
}

// WorkerState is how a worker stands.
type WorkerState struct {
	ID       string
	Finished bool
	// Failed is set if the worker ended without doing all of its brief.
	Failed bool
	// Report is a short summary with the path of the whole result.
	Report string
}

// Question is put to the user.
type Question struct {
	Text    string
	Options []string
	// Confirm asks for a yes or a no, which grants nothing.
	Confirm bool
	// Secret asks for a credential. Its answer has no text.
	Secret *event.SecretForm
}

// Answer settles a Question.
type Answer struct {
	Declined bool
	Text     string
}

// Receipt is what a paid call cost, and what it bought.
type Receipt struct {
	USD   float64         `json:"usd"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Action is an external effect, as the user sees it before consenting.
type Action struct {
	// Summary is one line: what goes where.
	Summary string
	// Content is exactly what will be sent. An approval binds it.
	Content string
	// Target is set for a request to a host, which a grant for that host covers.
	// Any other action is covered by a grant for the tool.
	Target *Target
	// AlwaysAsk marks an action that neither a grant nor auto mode covers.
	AlwaysAsk bool
}

// Target is where a request goes.
type Target struct {
	Method string
	// Host has a port unless that is 443 for HTTPS. Plain HTTP always names its port.
	Host string
	// Path is as it is sent, escaped and without the query.
	Path string
}
