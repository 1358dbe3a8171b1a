package event

import (
	"encoding/json"
	"time"
)

// CallStarted is stored before a call that changes the workspace runs. A call
// that is started and has neither waited nor finished was interrupted.
type CallStarted struct {
	Call string `json:"call"`
}

// CallWaiting says that a started call has paused in good order.
type CallWaiting struct {
	Call string `json:"call"`
}

// CallNoted is progress that a call recorded for itself.
type CallNoted struct {
	Call  string          `json:"call"`
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// CallFinished is a call's one result.
type CallFinished struct {
	Call string `json:"call"`
	Tool string `json:"tool"`
	// Text is exactly what the model reads.
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	// Ongoing says that the work went on after this result.
	Ongoing bool `json:"ongoing,omitempty"`
	// Interrupted says that a pause or a restart cut the call short.
	Interrupted bool    `json:"interrupted,omitempty"`
	Images      []Image `json:"images,omitempty"`
	// Diff is for the user alone.
	Diff string `json:"diff,omitempty"`
}

// Image points to a picture in the task's blobs.
type Image struct {
	Blob      string `json:"blob"`
	MediaType string `json:"media_type"`
}

// SourceAdded numbers a retrieved text, so that answers can cite it.
type SourceAdded struct {
	ID        int       `json:"id"`
	URL       string    `json:"url"`
	Title     string    `json:"title"`
	Retrieved time.Time `json:"retrieved"`
	Blob      string    `json:"blob"`
}

// Type implements Body.
func (CallStarted) Type() string { return "call.started" }

// Type implements Body.
func (CallWaiting) Type() string { return "call.waiting" }

// Type implements Body.
func (CallNoted) Type() string { return "call.noted" }

// Type implements Body.
func (CallFinished) Type() string { return "call.finished" }

// Type implements Body.
func (SourceAdded) Type() string { return "source.added" }
