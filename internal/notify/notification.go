package notify

import (
	"time"

	"halley/internal/event"
)

// Kind says what a notification is about.
type Kind string

// The kinds.
const (
	// Result is a task that is done, or partly done with something to show.
	Result Kind = "result"
	// Request is something that waits for the user.
	Request Kind = "request"
	// Failure is a task that has ended in any other way, a run that did not
	// take place, or a delivery that was given up.
	Failure Kind = "failure"
	// Test is what `halley notify test` sends.
	Test Kind = "test"
)

// Notification is something to tell the user.
type Notification struct {
	Owner string
	// To holds destinations as --to takes them. Empty means the defaults.
	To    []string
	Kind  Kind
	Title string
	Text  string
	// Task and Schedule say what it is about, and may be empty.
	Task     string
	Schedule string
	// Series, if set, names notifications that say the same. A destination gets
	// one of them a day.
	Series string
}

// content is what is stored of a notification beside its columns.
type content struct {
	To      []string             `json:"to"`
	Text    string               `json:"text,omitempty"`
	Ended   *event.TaskEnded     `json:"ended,omitempty"`
	Request *event.RequestOpened `json:"request,omitempty"`
	// Undelivered is the delivery whose failure this reports.
	Undelivered string `json:"undelivered,omitempty"`
}

// Status is how a delivery stands.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Sent    Status = "sent"
	Failed  Status = "failed"
	// Withdrawn means that its request was settled before it was sent.
	Withdrawn Status = "withdrawn"
)

// Delivery is one notification on its way to one destination.
type Delivery struct {
	ID       string `json:"id"`
	Task     string `json:"task,omitempty"`
	Schedule string `json:"schedule,omitempty"`
	Kind     Kind   `json:"kind" enum:"result,request,failure"`
	// To names the destination, without what may be a credential.
	To       string `json:"to"`
	Title    string `json:"title"`
	Status   Status `json:"status" enum:"pending,sent,failed,withdrawn"`
	Attempts int    `json:"attempts"`
	// Detail is why the last attempt failed, or what was left out of one that did not.
	Detail  string    `json:"detail,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// Next is when a pending delivery is tried.
	Next time.Time `json:"next,omitzero"`
}
