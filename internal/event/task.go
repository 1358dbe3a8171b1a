package event

import (
	"encoding/json"
	"time"
)

// Status is how a task or an agent stands.
type Status string

// The statuses. All but Running and Waiting are endings.
const (
	Running   Status = "running"
	Waiting   Status = "waiting"
	Done      Status = "done"
	Partial   Status = "partial"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Ended reports whether the status is an ending.
func (s Status) Ended() bool { return s != Running && s != Waiting }

// Mode says how a task treats external effects.
type Mode string

// The modes.
const (
	Ask      Mode = "ask"
	ReadOnly Mode = "read-only"
	Auto     Mode = "auto"
)

// Options are the user's choices for a task.
type Options struct {
	// Model pins every agent to one "provider/model".
	Model     string  `json:"model,omitempty"`
	BudgetUSD float64 `json:"budget_usd"`
	Mode      Mode    `json:"mode,omitempty"`
	// Allow holds grants for this task.
	Allow []string `json:"allow,omitempty"`
	// TimeoutSeconds ends the task that long after it was started or resumed.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	// Schema is a JSON Schema that the answer must fit.
	Schema json.RawMessage `json:"schema,omitempty"`
	// OnRequest is what becomes of a request. Empty means WaitOnRequest.
	OnRequest OnRequest `json:"on_request,omitempty"`
	// To holds the destinations that are told of results and requests.
	To []string `json:"to,omitempty"`
	// Shares are the user's own folders, and Repo a git URL or folder, that the
	// task works on.
	Shares []Share `json:"shares,omitempty"`
	Repo   string  `json:"repo,omitempty"`
	// Schedule is the schedule that the task is a run of.
	Schedule string `json:"schedule,omitempty"`
	// Trial makes each approval a grant for the schedule as well.
	Trial bool `json:"trial,omitempty"`
}

// OnRequest says what a task does when it would have to wait for the user.
type OnRequest string

// The ways to meet a request.
const (
	WaitOnRequest OnRequest = "wait"
	DenyOnRequest OnRequest = "deny"
	FailOnRequest OnRequest = "fail"
)

// Share is a folder of the user's, on the server's machine.
type Share struct {
	Path string `json:"path"`
	// Writable lets changes be applied to it, with consent.
	Writable bool `json:"writable,omitempty"`
}

// TaskCreated is the first event of every log. The goal follows it as the
// user's first Message.
type TaskCreated struct {
	Goal    string  `json:"goal"`
	Options Options `json:"options"`
}

// TaskEnded closes a turn. A message from the user opens the next.
type TaskEnded struct {
	Status Status `json:"status"`
	Answer string `json:"answer,omitempty"`
	// Files are the deliverables, relative to outputs/.
	Files []string `json:"files,omitempty"`
	// Reason says why the status is not done, or which work has not reached the
	// user, and what the user can do.
	Reason string `json:"reason,omitempty"`
	// Checkpoint names the state of the workspace at an answer, unless it was empty.
	Checkpoint string `json:"checkpoint,omitempty"`
	// CheckpointError says why an answer has no checkpoint.
	CheckpointError string `json:"checkpoint_error,omitempty"`
}

// TaskForked follows the events that a fork has copied from another task.
type TaskForked struct {
	From string `json:"from"`
	Turn int    `json:"turn"`
	// Options replace those that were copied.
	Options Options `json:"options"`
}

// TaskRestored says that the log was put back from a backup. It pauses the task
// and voids its unused approvals, which may have been used since.
type TaskRestored struct{}

// TaskParked says that every agent waits, and the task holds no resources.
type TaskParked struct {
	Reason string `json:"reason"`
	// Until is when a timer will wake it, if one is set.
	Until time.Time `json:"until,omitzero"`
}

// TaskPaused stops all work until a TaskResumed or a message from the user.
type TaskPaused struct{}

// TaskResumed lets a task go on, with any options that were changed.
type TaskResumed struct {
	Model     string   `json:"model,omitempty"`
	BudgetUSD *float64 `json:"budget_usd,omitempty"`
}

// TaskCancelled ends every agent and process. A TaskEnded follows it.
type TaskCancelled struct {
	// Reason is empty if the user cancelled the task.
	Reason string `json:"reason,omitempty"`
}

// CancelledByUser is the reason of the ending that follows a TaskCancelled without one.
const CancelledByUser = "You cancelled the task."

// Notice tells the user something that no model needs to read.
type Notice struct {
	Text string `json:"text"`
	// Limiting marks a fault of this machine that keeps the turn from being done.
	Limiting bool `json:"limiting,omitempty"`
}

// Type implements Body.
func (TaskCreated) Type() string { return "task.created" }

// Type implements Body.
func (TaskEnded) Type() string { return "task.ended" }

// Type implements Body.
func (TaskParked) Type() string { return "task.parked" }

// Type implements Body.
func (TaskPaused) Type() string { return "task.paused" }

// Type implements Body.
func (TaskResumed) Type() string { return "task.resumed" }

// Type implements Body.
func (TaskCancelled) Type() string { return "task.cancelled" }

// Type implements Body.
func (Notice) Type() string { return "notice" }

// Type implements Body.
func (TaskForked) Type() string { return "task.forked" }

// Type implements Body.
func (TaskRestored) Type() string { return "task.restored" }
