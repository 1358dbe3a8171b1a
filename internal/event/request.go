package event

import "time"

// RequestKind says what the user is asked for.
type RequestKind string

// The kinds of request.
const (
	// Approval asks for consent to an external effect.
	Approval RequestKind = "approval"
	// Question asks for an answer in words.
	Question RequestKind = "question"
	// Budget asks for a higher budget.
	Budget RequestKind = "budget"
	// Stuck asks whether to go on after a loop, a limit or a fault.
	Stuck RequestKind = "stuck"
	// Outcome asks whether an effect that a crash interrupted took place.
	Outcome RequestKind = "outcome"
)

// RequestOpened puts something before the user.
type RequestOpened struct {
	ID      string      `json:"id"`
	Kind    RequestKind `json:"kind"`
	Summary string      `json:"summary"`
	// Content is exactly what an approval would send.
	Content string   `json:"content,omitempty"`
	Options []string `json:"options,omitempty"`
	// Grant is the narrowest grant that would cover an approval and its like.
	// If NeedsGrant, there is nothing to send once, and approving gives it for
	// the task. Without a Grant, the request can only be approved once.
	Grant      string `json:"grant,omitempty"`
	NeedsGrant bool   `json:"needs_grant,omitempty"`
	// Trial says that approving gives the Grant to the task's schedule.
	Trial bool `json:"trial,omitempty"`
	// Secret makes a question a form, whose answer goes to the vault and not
	// into the log.
	Secret *SecretForm `json:"secret,omitempty"`
	// BudgetUSD is the budget that approving a Budget request sets.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// Until is when Halley withdraws a Stuck request and tries again by itself.
	Until time.Time `json:"until,omitzero"`
	// Call and Key identify what asked. Without a call, the whole task waits.
	Call string `json:"call,omitempty"`
	Key  string `json:"key,omitempty"`
}

// SecretForm says where a credential that is asked for will be sent.
type SecretForm struct {
	Name   string `json:"name"`
	Host   string `json:"host"`
	Header string `json:"header,omitempty"`
}

// Scope is how far an approval reaches.
type Scope string

// The scopes. All but Once make a grant.
const (
	Once        Scope = ""
	ForTask     Scope = "task"
	ForSchedule Scope = "schedule"
	Always      Scope = "always"
)

// Decision is how a request was settled.
type Decision string

// The decisions.
const (
	Approved Decision = "approved"
	Denied   Decision = "denied"
	Answered Decision = "answered"
	// Withdrawn means that nothing waits for the request any more.
	Withdrawn Decision = "withdrawn"
)

// RequestSettled closes a request.
type RequestSettled struct {
	ID       string   `json:"id"`
	Decision Decision `json:"decision"`
	Text     string   `json:"text,omitempty"`
	Scope    Scope    `json:"scope,omitempty"`
}

// EffectIntended is stored before an external effect is sent, and spends the
// approval for that effect, if it had one.
type EffectIntended struct {
	Call    string `json:"call"`
	Key     string `json:"key"`
	Summary string `json:"summary"`
	Request string `json:"request,omitempty"`
}

// EffectFinished is what came of an external effect.
type EffectFinished struct {
	Call   string `json:"call"`
	Key    string `json:"key"`
	Result string `json:"result"`
	Failed bool   `json:"failed,omitempty"`
	// Unknown says of a failure that the effect may have taken place all the same.
	Unknown bool `json:"unknown,omitempty"`
}

// Type implements Body.
func (RequestOpened) Type() string { return "request.opened" }

// Type implements Body.
func (RequestSettled) Type() string { return "request.settled" }

// Type implements Body.
func (EffectIntended) Type() string { return "effect.intended" }

// Type implements Body.
func (EffectFinished) Type() string { return "effect.finished" }
