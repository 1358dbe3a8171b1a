package api

import (
	"encoding/json"
	"time"

	"halley/internal/event"
	"halley/internal/task"
)

// Prefix begins the path of every route but /healthz.
const Prefix = "/api/v1"

// NewTask is the body that creates a task.
type NewTask struct {
	Goal           string          `json:"goal" doc:"The outcome that is wanted."`
	Model          string          `json:"model,omitempty" doc:"Pins every agent to one provider/model."`
	BudgetUSD      *float64        `json:"budget_usd,omitempty" minimum:"0" doc:"The most that the task may spend, in dollars."`
	Mode           event.Mode      `json:"mode,omitempty" enum:"ask,read-only,auto" doc:"How external effects are treated."`
	Allow          []string        `json:"allow,omitempty" doc:"Grants for this task."`
	TimeoutSeconds float64         `json:"timeout_seconds,omitempty" minimum:"0" maximum:"1000000000" doc:"Ends the task after this long."`
	Schema         json.RawMessage `json:"schema,omitempty" doc:"A JSON Schema that the answer must fit."`
	OnRequest      event.OnRequest `json:"on_request,omitempty" enum:"wait,deny,fail" doc:"What the task does when it would have to wait for the user."`
	To             []string        `json:"to,omitempty" doc:"Destinations that are told of results and requests."`
	Shares         []event.Share   `json:"shares,omitempty" doc:"Folders on the server's machine, by absolute path, that the task works on a copy of."`
	Repo           string          `json:"repo,omitempty" doc:"A git repository to work on: an address, or a folder's absolute path."`
}

// NewTaskOf is all of a spec but its files.
func NewTaskOf(spec task.Spec) NewTask {
	return NewTask{
		Goal: spec.Goal, Model: spec.Model, BudgetUSD: spec.BudgetUSD, Mode: spec.Mode, Allow: spec.Allow, TimeoutSeconds: spec.Timeout.Seconds(),
		Schema: spec.Schema, OnRequest: spec.OnRequest, To: spec.To, Shares: spec.Shares, Repo: spec.Repo,
	}
}

// Spec undoes NewTaskOf.
func (n NewTask) Spec() task.Spec {
	return task.Spec{
		Goal: n.Goal, Model: n.Model, BudgetUSD: n.BudgetUSD, Mode: n.Mode, Allow: n.Allow, Timeout: time.Duration(n.TimeoutSeconds * float64(time.Second)),
		Schema: n.Schema, OnRequest: n.OnRequest, To: n.To, Shares: n.Shares, Repo: n.Repo,
	}
}

// NewFork says where a fork starts.
type NewFork struct {
	Turn int `json:"turn,omitempty" minimum:"1" doc:"The answer to start from, counted from 1. The default is the last."`
}

// CreatedTask is the reply to NewTask and NewFork.
type CreatedTask struct {
	ID string `json:"id"`
}

// TaskList is a list of tasks, the newest first.
type TaskList struct {
	Tasks []task.Summary `json:"tasks"`
}

// NewMessage is what the user says to a task.
type NewMessage struct {
	Text string `json:"text,omitempty"`
	Resumption
}

// Resumption holds the options that change when a task goes on.
type Resumption struct {
	Model     string   `json:"model,omitempty" doc:"Pins every agent to one provider/model."`
	BudgetUSD *float64 `json:"budget_usd,omitempty" minimum:"0" doc:"The task's new budget in dollars, what it has spent included."`
}

// Reply is the user's words on a request.
type Reply struct {
	Text string      `json:"text,omitempty" doc:"The answer, or a remark on an approval or a denial."`
	For  event.Scope `json:"for,omitempty" enum:"task,schedule,always" doc:"Makes an approval a grant for all like it."`
}

// RequestList is the requests that are open.
type RequestList struct {
	Requests []task.Request `json:"requests"`
}

// SettledRequest names the task that goes on now.
type SettledRequest struct {
	Task string `json:"task"`
}

// File is a regular file in a task's workspace.
type File struct {
	Path     string    `json:"path" doc:"Slash-separated and relative to the workspace, such as outputs/report.md."`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// FileList is files in the order of their paths.
type FileList struct {
	Files []File `json:"files"`
}

// ServerInfo describes a running server.
type ServerInfo struct {
	Version     string      `json:"version"`
	Fingerprint Fingerprint `json:"fingerprint"`
	PID         int         `json:"pid"`
	Background  bool        `json:"background" doc:"A command started it, and it leaves when idle."`
	Busy        bool        `json:"busy" doc:"It has work, timers or kept processes."`
	Address     string      `json:"address,omitempty" doc:"The TCP address, if it has one."`
}

// Fingerprint tells apart what servers were started with. Its fields are opaque
// hashes.
type Fingerprint struct {
	Program  string `json:"program"`
	Settings string `json:"settings"`
	Keys     string `json:"keys" doc:"Empty if no key is set."`
}

// The names of the server-sent events that are not entries of the log.
const (
	// LiveEvent carries a task.Live.
	LiveEvent = "live"
	// EndEvent carries a StreamEnd, and is the last of its stream.
	EndEvent = "end"
	// ProblemEvent carries a Problem, and is the last of its stream.
	ProblemEvent = "problem"
)

// StreamEnd says why a stream of events ends.
type StreamEnd struct {
	Reason string `json:"reason" enum:"rest,stopped,reconnect"`
}

// The reasons for which a stream ends.
const (
	// EndRest means that every event is sent and the task is not running.
	EndRest = "rest"
	// EndStopped means that the user stopped the server.
	EndStopped = "stopped"
	// EndReconnect means that this server leaves and another may follow it.
	EndReconnect = "reconnect"
)

// The names of the parts of a multipart body.
const (
	// JSONPart holds what would be the whole body if there were no files.
	JSONPart = "json"
	// FilePart holds one file. Its filename is a path below inputs/.
	FilePart = "file"
)

// The limits of one request.
const (
	MaxJSONDepth   = 100
	MaxJSONBytes   = 4 << 20
	MaxUploadBytes = 4 << 30
	MaxUploadFiles = 10000
)
