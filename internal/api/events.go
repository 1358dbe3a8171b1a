package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"halley/internal/event"
	"halley/internal/task"
)

const (
	streamType = "text/event-stream"
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 15 * time.Second
	// stallLimit drops a follower that has stopped reading. It comes back by seq.
	stallLimit = time.Minute
	// flushPace gathers a burst of updates into one packet, so that waking the
	// follower for each does not slow the task.
	flushPace = 20 * time.Millisecond
)

func (a *API) addEvents() {
	route(a, huma.Operation{
		OperationID: "follow-task", Method: http.MethodGet, Path: taskPath + "/events", Summary: "Follow a task's events",
		Responses: map[string]*huma.Response{"200": {
			Description: "Server-sent events. An entry of the log has no name, and its seq as its id. The others are named live, end and problem.",
			Content: map[string]*huma.MediaType{streamType: {Schema: &huma.Schema{AnyOf: []*huma.Schema{
				schemaOf[event.Event](a), schemaOf[task.Live](a), schemaOf[StreamEnd](a), schemaOf[Problem](a),
			}}}},
		}},
	}, a.followTask)
}

type followInput struct {
	TaskID
	After       int64 `query:"after" minimum:"0" doc:"Sends only the events with a higher seq."`
	LastEventID int64 `header:"Last-Event-ID" minimum:"0" doc:"The same as after. The higher of the two counts."`
	Live        bool  `query:"live" doc:"Adds output that is not stored, such as a reply being written."`
	UntilRest   bool  `query:"until_rest" doc:"Ends the stream once all is sent and the task is not running."`
}

func (a *API) followTask(ctx context.Context, user string, in *followInput) (*huma.StreamResponse, error) {
	// Once the stream is open it is too late for a 404.
	result, err := a.Tasks.Get(ctx, user, in.ID)
	if err != nil {
		return nil, naming("task", in.ID, err)
	}
	in.ID = result.Task
	return &huma.StreamResponse{Body: func(exchange huma.Context) {
		_, w := humago.Unwrap(exchange)
		a.streamEvents(ctx, user, in, openStream(w))
	}}, nil
}

func (a *API) streamEvents(ctx context.Context, user string, in *followInput, out *stream) {
	following, stop := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() {
		defer stop()
		out.pump(following, a.Server.Leaving())
	})
	err := a.Tasks.Follow(following, user, in.ID, max(in.After, in.LastEventID), in.UntilRest, func(update task.Update) error {
		switch {
		case update.Event != nil:
			return out.send(fmt.Sprintf("id: %d", update.Event.Seq), update.Event)
		case in.Live:
			return out.send("event: "+LiveEvent, update.Live)
		}
		return nil
	})
	interrupted := following.Err() != nil
	stop()
	keeper.Wait()
	switch {
	case ctx.Err() != nil || out.err != nil:
		// The follower is gone.
	case interrupted:
		_ = out.send("event: "+EndEvent, StreamEnd{Reason: a.Server.Farewell()})
	case err != nil:
		_ = out.send("event: "+ProblemEvent, report(ctx, naming("task", in.ID, err)))
	default:
		_ = out.send("event: "+EndEvent, StreamEnd{Reason: EndRest})
	}
}

// stream writes server-sent events. After one failure every write fails.
type stream struct {
	mu  sync.Mutex
	w   http.ResponseWriter
	err error
	// written tells pump that there is something to flush.
	written chan struct{}
}

func openStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", streamType)
	// Otherwise nginx holds events back until its buffer is full.
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{w: w, written: make(chan struct{}, 1), err: http.NewResponseController(w).Flush()}
}

// send relies on JSON having no line breaks, so that no text can forge an event.
func (s *stream) send(field string, data any) error {
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	return s.write(field + "\ndata: " + string(text) + "\n\n")
}

// write buffers text until pump flushes it or the handler returns.
func (s *stream) write(text string) error {
	err := s.use(func() error {
		_, err := io.WriteString(s.w, text)
		return err
	})
	select {
	case s.written <- struct{}{}:
	default:
	}
	return err
}

func (s *stream) use(operation func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(stallLimit))
		s.err = operation()
	}
	return s.err
}

// pump flushes what is written, and keeps a quiet stream alive. It returns when
// ctx ends, the server leaves or the follower is gone.
func (s *stream) pump(ctx context.Context, leaving <-chan struct{}) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-leaving:
			return
		case <-ticker.C:
			_ = s.write(":\n\n") // The flush that follows reports a failure.
		case <-s.written:
			if s.use(http.NewResponseController(s.w).Flush) != nil {
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(flushPace):
			}
		}
	}
}
