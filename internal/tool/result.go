package tool

import (
	"errors"
	"time"
)

// ErrWaiting says that a call has no result yet. The tool is called again, with
// the same Call.ID, whenever the task wakes. The methods of Runtime return it
// too, so a tool only has to pass it on.
var ErrWaiting = errors.New("the call is waiting")

// ErrNeedsConsent says that no grant covers an action.
var ErrNeedsConsent = errors.New("the action needs the user's consent")

// ErrWithdrawn says that a request ended with no decision, as when the user
// wrote to the task instead. Unlike after a denial, it is fair to ask again.
var ErrWithdrawn = errors.New("Not done: the user did not approve it, nor deny it: the request was withdrawn. If they wrote to you, deal with that first, and ask again only if it is still wanted.")

// ErrUnanswered marks a write that may have reached its server.
var ErrUnanswered = errors.New("it may or may not have taken effect, and has not been sent again")

// ErrReadOnly says that the task may have no external effect.
var ErrReadOnly = errors.New("Not done: the user has made this task read-only, so nothing may be sent or changed outside the workspace.")

// InputError is a refusal of what the user asked for. Its message says what to
// do instead.
type InputError struct{ Message string }

func (e *InputError) Error() string { return e.Message }

// Result is what a call gives back.
type Result struct {
	// Text is what the model reads. The runtime cuts it to size and keeps the
	// whole in the workspace, so a tool need only keep it to a few megabytes.
	Text string
	// WholeAt names a workspace file that already has the whole of Text, or
	// more. A cut result then names this file and no copy is made.
	WholeAt string
	// Failed marks a result that reports a failure, such as an exit status.
	Failed bool
	// Ongoing says that the work goes on after the result, so that the ordered
	// calls that follow it in the reply must not run.
	Ongoing bool
	// Interrupted says that a pause or a restart cut the call short, so that
	// making it again is no sign of a loop.
	Interrupted bool
	// Images are PNG, JPEG, GIF or WebP files. The runtime scales them.
	Images [][]byte
	// Sources are numbered by the runtime, which tells the model the numbers.
	Sources []Source
	// Diff is shown to the user and not to the model.
	Diff string
}

// Source is text that the host fetched or the user supplied: never a file that
// an agent wrote, nor a model's summary.
type Source struct {
	URL       string
	Title     string
	Retrieved time.Time
	Text      string
}

// UnavailableError says that this machine cannot run a tool at all. The user is
// shown the message once, and the task ends as partly done at best.
type UnavailableError struct {
	// Message says what is missing and how the user can mend it.
	Message string
}

func (e *UnavailableError) Error() string { return e.Message }
