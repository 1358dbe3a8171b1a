package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// Script decides the answer to a request that the server found valid. It is
// called from many goroutines.
type Script func(*Request) Reply

// Reply is what the model says, or how the service fails.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []Call
	Finish    Finish
	// Usage replaces the usage that the server would count.
	Usage *Usage
	// Delay is the time from the request's arrival to the response.
	Delay time.Duration

	// Error is sent in place of the reply, unless Break says otherwise.
	Error *Error
	// Break ends the stream after the first deltas.
	Break Break
}

// Finish says why a reply ends.
type Finish int

// The reasons for a reply to end.
const (
	Finished Finish = iota
	Length
	Filtered
)

// Break is a way for a stream to fail.
type Break int

// The ways for a stream to fail.
const (
	// ErrorEvent sends Reply.Error, or an overload, inside the 200.
	ErrorEvent Break = iota + 1
	// Stall goes silent and keeps the socket open.
	Stall
	// Cut drops the connection.
	Cut
	// EndEarly ends the response cleanly, without the closing events.
	EndEarly
)

// Usage counts tokens in disjoint buckets. Each format reports them by its
// own convention.
type Usage struct {
	Input, CacheRead, CacheWrite int
	// Output includes Reasoning.
	Output, Reasoning int
}

func (u Usage) prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Error is a failure, sent in the format's own envelope.
type Error struct {
	Status  int
	Message string
	// Code is the vendor's code for it, such as "insufficient_quota".
	Code   string
	Header http.Header
	// Body, if set, is sent in place of the envelope.
	Body string
}

func (e *Error) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message) }

func invalid(format string, values ...any) *Error {
	return &Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, values...)}
}

func (e *Error) coded(code string) *Error {
	e.Code = code
	return e
}

func (e *Error) withStatus(status int) *Error {
	e.Status = status
	return e
}

// Args are the arguments of a call.
type Args = map[string]any

// Say is a reply without calls.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply with one call.
func Use(tool string, arguments Args) Reply { return Reply{}.And(tool, arguments) }

// And adds a call to the reply.
func (r Reply) And(tool string, arguments Args) Reply {
	r.Calls = append(r.Calls[:len(r.Calls):len(r.Calls)], Call{Name: tool, Arguments: encode(arguments)})
	return r
}

// Fail is an HTTP error.
func Fail(status int, message string) Reply {
	return Reply{Error: &Error{Status: status, Message: message}}
}

// Steps answers by the number of replies in the history, so that a retry gets
// the same answer. The last reply is repeated.
func Steps(replies ...Reply) Script {
	return func(request *Request) Reply { return replies[min(request.Step(), len(replies)-1)] }
}

// InOrder answers requests in the order of their arrival. The last reply is
// repeated.
func InOrder(replies ...Reply) Script {
	var arrived atomic.Int64
	return func(*Request) Reply { return replies[min(int(arrived.Add(1))-1, len(replies)-1)] }
}

type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("standin: %v", err))
	}
	return string(text)
}

// deltas cuts text into up to three parts, as a stream would.
func deltas(text string) []string {
	runes := []rune(text)
	var parts []string
	for size := (len(runes) + 2) / 3; len(runes) > 0; {
		n := min(size, len(runes))
		parts, runes = append(parts, string(runes[:n])), runes[n:]
	}
	return parts
}
