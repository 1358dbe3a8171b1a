package task

import (
	"io"
	"time"

	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/tool"
)

// ErrNotFound says that the owner has no such task or request.
var ErrNotFound = store.ErrNotFound

// InputError is a refusal of what the user asked for. Its message says what to
// do instead.
type InputError = tool.InputError

// ConflictError says that a task or request is in no state for what was asked.
type ConflictError struct{ Message string }

func (e *ConflictError) Error() string { return e.Message }

// Spec is a task to be created. Nil or empty fields take the defaults.
type Spec struct {
	Goal      string
	Files     []Upload
	Model     string
	BudgetUSD *float64
	Mode      event.Mode
	Allow     []string
	Timeout   time.Duration
	Schema    []byte
	OnRequest event.OnRequest
	To        []string
	Shares    []event.Share
	Repo      string
}

// Upload is one of the user's files.
type Upload struct {
	// Name is a slash-separated path below inputs/.
	Name string
	Open func() (io.ReadCloser, error)
}

// Summary is a task as lists show it.
type Summary struct {
	Task    string       `json:"task"`
	Goal    string       `json:"goal"`
	Status  event.Status `json:"status"`
	CostUSD float64      `json:"cost_usd"`
	Created time.Time    `json:"created"`
	Updated time.Time    `json:"updated"`
}

// Result is how a task stands. Its lists are never nil.
type Result struct {
	Summary
	Answer string `json:"answer"`
	// Reason says why the task waits or is not done, or which of its work has not
	// reached the user, and what the user can do.
	Reason    string     `json:"reason,omitempty"`
	Files     []string   `json:"files"`
	Sources   []Source   `json:"sources"`
	Citations []Citation `json:"citations"`
	// Requests are those that are open.
	Requests []Request        `json:"requests"`
	Plan     []event.PlanItem `json:"plan"`
	Agents   []Subagent       `json:"agents"`
	// CostEstimated is set if a model's price is unknown and a high default
	// stood in for it.
	CostEstimated bool    `json:"cost_estimated,omitempty"`
	BudgetUSD     float64 `json:"budget_usd"`
	// Until is when a timer will wake a waiting task.
	Until time.Time `json:"until,omitzero"`
	// Turns counts the answers that a fork can start from.
	Turns int `json:"turns"`
	// Schedule is the schedule that the task is a run of.
	Schedule string `json:"schedule,omitempty"`
	// Seq is the last event that this result reflects.
	Seq int64 `json:"seq"`
}

// Source is a retrieved text that the answer can cite.
type Source struct {
	ID    int    `json:"id"`
	URL   string `json:"url"`
	Title string `json:"title"`
}

// Citation is a sentence of the answer that names a source.
type Citation struct {
	Source  int    `json:"source"`
	Claim   string `json:"claim"`
	Verdict string `json:"verdict" enum:"supported,partial,unsupported,unchecked"`
	Passage string `json:"passage"`
}

// Request is something that waits for the user.
type Request struct {
	ID      string            `json:"id"`
	Kind    event.RequestKind `json:"kind"`
	Summary string            `json:"summary"`
	Content string            `json:"content,omitempty"`
	Options []string          `json:"options,omitempty"`
	Task    string            `json:"task"`
	// Grant is what an approval with a scope would grant. If NeedsGrant, even a
	// plain approval grants it for the task, and if Trial, for the task's schedule.
	Grant      string `json:"grant,omitempty"`
	NeedsGrant bool   `json:"needs_grant,omitempty"`
	Trial      bool   `json:"trial,omitempty"`
	// Secret marks a question whose answer goes to the vault.
	Secret *event.SecretForm `json:"secret,omitempty"`
}

// Subagent is how one subagent stands.
type Subagent struct {
	ID      string       `json:"id"`
	Kind    string       `json:"kind"`
	Brief   string       `json:"brief"`
	Model   string       `json:"model"`
	Status  event.Status `json:"status"`
	CostUSD float64      `json:"cost_usd"`
}

// Update is one thing that a follower of a task receives: a stored event, or
// something live that is not stored.
type Update struct {
	Event *event.Event
	Live  *Live
}

// Live is transient output. A follower that falls behind misses some.
type Live struct {
	Agent string `json:"agent"`
	// Kind is "text" or "reasoning" for a reply being written, "output" for a
	// running call, and "retry" when the reply so far is discarded, with the
	// reason as its text.
	Kind string `json:"kind"`
	Call string `json:"call,omitempty"`
	Text string `json:"text"`
}
