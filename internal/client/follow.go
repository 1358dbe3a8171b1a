package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tmaxmax/go-sse"

	"halley/internal/api"
	"halley/internal/event"
	"halley/internal/task"
)

// ErrStopped says that the user stopped the server while a task was followed.
var ErrStopped = errors.New("Halley was stopped. The task is kept, and `halley resume` goes on with it.")

// errBroken says that a stream ended before its task came to rest.
var errBroken = errors.New("the stream of events broke off")

const (
	// maxBreaks is how often in a row a stream may break with no new event. It
	// leaves a server the starts that it needs to park a task that crashes it.
	maxBreaks     = 6
	maxEventBytes = 256 << 20
)

// FollowOptions say what a follower receives.
type FollowOptions struct {
	// After is the seq of the last event that the caller already has.
	After int64
	// Live adds transient output to the stored events.
	Live bool
	// UntilRest makes Follow return nil once all events are delivered and the
	// task is not running.
	UntilRest bool
}

// Follow calls emit with each of a task's events, once and in order, until ctx
// ends or emit fails. If the server dies or gives way, it goes on with the
// next one, which it starts if need be. After `halley stop` it returns
// ErrStopped.
func (c *Client) Follow(ctx context.Context, id string, options FollowOptions, emit func(task.Update) error) error {
	path, err := resourcePath("task", id)
	if err != nil {
		return err
	}
	for breaks := 0; breaks < maxBreaks; breaks++ {
		before := options.After
		query := fmt.Sprintf("/events?after=%d&live=%t&until_rest=%t", options.After, options.Live, options.UntilRest)
		response, err := c.send(ctx, request{method: http.MethodGet, path: path + query})
		if err != nil {
			return err
		}
		err = readEvents(response.Body, &options.After, emit)
		response.Body.Close()
		if !errors.Is(err, errBroken) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if options.After > before {
			breaks = 0
		}
	}
	return c.keepsFailing(errBroken)
}

// readEvents delivers one stream, and keeps after at the last seq delivered.
func readEvents(stream io.Reader, after *int64, emit func(task.Update) error) error {
	for message, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
		if err != nil {
			return errBroken
		}
		var update task.Update
		var end api.StreamEnd
		var problem api.Problem
		target, known := map[string]any{
			"": &update.Event, api.LiveEvent: &update.Live, api.EndEvent: &end, api.ProblemEvent: &problem,
		}[message.Type]
		if !known {
			continue
		}
		if json.Unmarshal([]byte(message.Data), target) != nil {
			return errBroken
		}
		switch {
		case message.Type == api.ProblemEvent:
			return problem.Err()
		case end.Reason == api.EndRest:
			return nil
		case end.Reason == api.EndStopped:
			return ErrStopped
		case message.Type == api.EndEvent:
			return errBroken
		case update.Event != nil:
			// The server converts older versions as it reads them.
			update.Event.Version = event.Version
			*after = update.Event.Seq
		}
		if err := emit(update); err != nil {
			return err
		}
	}
	return errBroken
}
