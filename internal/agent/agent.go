package agent

import (
	"context"
	"encoding/json"
	"time"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/tool"
)

// Agent is the orchestrator of a task, or one of its subagents. It keeps
// nothing that the log does not, so any Agent with the same id can go on.
type Agent struct {
	ID   string
	Kind Kind
	Task string
	// Schema, if set, is a JSON Schema that the answer must fit.
	Schema json.RawMessage
	// Capabilities are all the tools that there are. Kind says which it gets.
	Capabilities []tool.Tool
	Models       Models
	Host         Host

	tools  []tool.Tool
	models []llm.Model
	pin    string
}

// Models chooses and calls models.
type Models interface {
	Chain(ctx context.Context, role, pin string) ([]llm.Model, error)
	Complete(ctx context.Context, job router.Job) (router.Outcome, error)
}

// Host is the task, as one of its agents sees it.
type Host interface {
	history.Blobs
	// Conversation returns a snapshot.
	Conversation() history.Conversation
	// Ready returns tool.ErrWaiting while no step should be taken.
	Ready(ctx context.Context) error
	Now() time.Time
	// Pin is the model that the user chose for the whole task, if any.
	Pin() string
	// Record appends events to the log, all or none.
	Record(bodies ...event.Body)
	// Job returns a job that the task pays for and, if shown, lets the user watch.
	Job(shown bool) router.Job
	// Execute runs a call under policy and records its result, cut to
	// resultBytes. It returns tool.ErrWaiting if there is no result yet.
	Execute(ctx context.Context, call history.Call, bound tool.Bound, resultBytes int) error
	// Standing is what the task knows for certain, whatever a summary says.
	Standing() Standing
	// Files lists the regular files below a folder of the workspace, and Exists
	// reports whether there is a file or a folder at a path in it.
	Files(dir string) []string
	Exists(path string) bool
}

// Standing is how a task stands around an agent.
type Standing struct {
	Sources []event.SourceAdded
	// Working holds the agent's subagents that have not finished.
	Working []string
}

// Ending is how an agent's turn ends.
type Ending struct {
	Status event.Status
	Answer string
	// Reason says why the status is not done.
	Reason string
}

// StuckError says that an agent makes no headway, and should not go on unasked.
type StuckError struct{ Reason string }

func (e *StuckError) Error() string { return e.Reason }
