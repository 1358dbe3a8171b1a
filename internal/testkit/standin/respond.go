package standin

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"time"

	"halley/internal/llm"
)

// stream is the server-sent events of a reply.
type stream struct {
	events []string
	// started counts the events up to the first delta, where a Break comes.
	started int
}

func (s *stream) add(event string) { s.events = append(s.events, event) }

func (s *stream) delta(event string) {
	s.add(event)
	s.started = cmp.Or(s.started, len(s.events))
}

func dataEvent(data object) string { return "data: " + encode(data) + "\n\n" }

// namedEvent carries its name both as the event's and as the data's type.
func namedEvent(name string, data object) string {
	data["type"] = name
	return "event: " + name + "\n" + dataEvent(data)
}

func (s *Server) respond(w http.ResponseWriter, request *Request, reply Reply) {
	if reply.Error != nil && reply.Break == 0 {
		if wait(request, reply.Delay) {
			s.writeError(w, reply.Error)
		}
		return
	}
	if reply.Usage == nil {
		reply.Usage = s.count(request, reply)
	}
	events, whole := s.format.answer(request, reply)
	switch {
	case !wait(request, reply.Delay):
	case request.Stream:
		s.writeStream(w, request, reply, events)
	default:
		writeJSON(w, http.StatusOK, encode(whole))
	}
}

// wait says whether the client is still there after the delay.
func wait(request *Request, delay time.Duration) bool {
	select {
	case <-time.After(time.Until(request.Received.Add(delay))):
		return true
	case <-request.Gone:
		return false
	}
}

func (s *Server) count(request *Request, reply Reply) *Usage {
	usage := s.cache.use(request, s.API == llm.Anthropic)
	if cut := s.options.TruncateTo; cut > 0 && request.Tokens > cut {
		usage = Usage{Input: cut}
	}
	usage.Reasoning = tokensIn(reply.Reasoning)
	usage.Output = usage.Reasoning + tokensIn(reply.Text)
	for _, call := range reply.Calls {
		usage.Output += tokensIn(call.Name + call.Arguments)
	}
	return &usage
}

func (s *Server) writeStream(w http.ResponseWriter, request *Request, reply Reply, stream *stream) {
	w.Header().Set("Content-Type", "text/event-stream")
	events := stream.events
	if reply.Break != 0 {
		events = events[:stream.started]
	}
	for _, event := range events {
		_, _ = io.WriteString(w, event)
	}
	if reply.Break == 0 {
		return
	}
	_ = http.NewResponseController(w).Flush()
	switch reply.Break {
	case ErrorEvent:
		overload := &Error{Status: http.StatusServiceUnavailable, Message: "Overloaded"}
		_, _ = io.WriteString(w, s.format.errorEvent(cmp.Or(reply.Error, overload)))
	case Stall:
		<-request.Gone
	case Cut:
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) writeError(w http.ResponseWriter, failure *Error) {
	maps.Copy(w.Header(), failure.Header)
	writeJSON(w, failure.Status, cmp.Or(failure.Body, encode(s.format.errorBody(failure))))
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}
