package event

import "halley/internal/llm"

// AgentStarted begins a subagent, whose id is the event's agent.
type AgentStarted struct {
	Kind   string `json:"kind"`
	Brief  string `json:"brief"`
	Parent string `json:"parent"`
	// Call and Key identify what started it, so that it starts only once.
	Call       string `json:"call"`
	Key        string `json:"key"`
	Background bool   `json:"background,omitempty"`
}

// AgentFinished ends a subagent.
type AgentFinished struct {
	Status Status `json:"status"`
	// Summary is the beginning of its last reply, and Path has the whole.
	Summary string `json:"summary,omitempty"`
	Path    string `json:"path,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Sender says whose words a Message holds.
type Sender string

// The senders.
const (
	// FromUser is the user's own words, which no compaction drops.
	FromUser Sender = "user"
	// FromParent is a subagent's brief, which no compaction drops either.
	FromParent Sender = "parent"
	// FromHalley is the runtime: a report, a warning, the end of a process.
	FromHalley Sender = "halley"
	// FromSetup is the runtime saying what the task was set up with, such as a
	// shared folder. No compaction drops it.
	FromSetup Sender = "setup"
	// FromClock is the runtime giving the date.
	FromClock Sender = "clock"
	// FromCheck is the runtime sending back a reply that it does not accept.
	FromCheck Sender = "check"
)

// Message is text for an agent to read at its next step.
type Message struct {
	From Sender `json:"from"`
	Text string `json:"text"`
	// Files were put into the workspace with the message.
	Files []File `json:"files,omitempty"`
}

// File is one of the user's files.
type File struct {
	// Path is relative to the workspace.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Earlier is where the file that had this path before has gone.
	Earlier string `json:"earlier,omitempty"`
	// Preview is the beginning of a text file.
	Preview string `json:"preview,omitempty"`
}

// ModelChosen gives an agent its model, or changes it.
type ModelChosen struct {
	Model  string `json:"model"`
	Reason string `json:"reason,omitempty"`
	// Window is set once the provider has shown that the real window is
	// smaller than the catalogue's.
	Window int `json:"window,omitempty"`
}

// ModelReplied is a model's whole turn.
type ModelReplied struct {
	// Model is the origin of the parts' raw blocks.
	Model string     `json:"model"`
	Parts []llm.Part `json:"parts"`
	// Calls has Halley's own id for each call among the parts, in order.
	Calls []string `json:"calls,omitempty"`
	Stop  llm.Stop `json:"stop"`
	// Seen is the last event that the request held. Messages that came while
	// the model was writing belong after its reply.
	Seen      int64      `json:"seen"`
	Usage     *llm.Usage `json:"usage,omitempty"`
	CostUSD   float64    `json:"cost_usd"`
	Estimated bool       `json:"estimated,omitempty"`
}

// PlanStatus is how one item of a plan stands.
type PlanStatus string

// The statuses of a plan's items.
const (
	ItemPending PlanStatus = "pending"
	ItemActive  PlanStatus = "active"
	ItemDone    PlanStatus = "done"
	ItemDropped PlanStatus = "dropped"
)

// PlanItem is one step of a plan.
type PlanItem struct {
	Text   string     `json:"text"`
	Status PlanStatus `json:"status"`
}

// Open reports whether the item is still to be done.
func (i PlanItem) Open() bool { return i.Status == ItemPending || i.Status == ItemActive }

// PlanUpdated replaces an agent's plan.
type PlanUpdated struct {
	Items []PlanItem `json:"items"`
}

// HistoryCompacted replaces an agent's exchanges up to and including Through.
// The user's words among them are kept as they were.
type HistoryCompacted struct {
	Through int64 `json:"through"`
	// Summary is a model's, and State is the runtime's own account of the
	// plan, sources, files and live subagents.
	Summary string  `json:"summary"`
	State   string  `json:"state,omitempty"`
	CostUSD float64 `json:"cost_usd"`
}

// ImagesPruned drops the images of an agent's results up to and including the
// event Through.
type ImagesPruned struct {
	Through int64 `json:"through"`
}

// Type implements Body.
func (AgentStarted) Type() string { return "agent.started" }

// Type implements Body.
func (AgentFinished) Type() string { return "agent.finished" }

// Type implements Body.
func (Message) Type() string { return "message" }

// Type implements Body.
func (ModelChosen) Type() string { return "model.chosen" }

// Type implements Body.
func (ModelReplied) Type() string { return "model.replied" }

// Type implements Body.
func (PlanUpdated) Type() string { return "plan.updated" }

// Type implements Body.
func (HistoryCompacted) Type() string { return "history.compacted" }

// Type implements Body.
func (ImagesPruned) Type() string { return "images.pruned" }
