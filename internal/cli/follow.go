package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
	"halley/internal/client"
	"halley/internal/event"
	"halley/internal/task"
)

// pauseLimit is how long a task may take to come to rest after Ctrl-C.
const pauseLimit = 30 * time.Second

// errLookAgain ends a stream of events early, because the task needs a look.
var errLookAgain = errors.New("the task has changed")

// follower shows one task as it runs, and puts its requests to the user.
type follower struct {
	*program
	id       string
	progress *screen.Progress
	// past is the last event from before this command, and seen is the last
	// that was taken in.
	past, seen int64
	// asked holds the requests that the user has seen in this turn.
	asked  map[string]bool
	paused bool
	// sleeping says that the task's last event set a timer.
	sleeping bool
	// howToSave is what the user types to get the files.
	howToSave string
}

func (p *program) newFollower(id string, past int64) *follower {
	f := &follower{program: p, id: id, progress: screen.NewProgress(p.stderr), past: past, howToSave: saveCommand(id)}
	if p.json {
		// The past is read only to draw the plan and the cost.
		f.seen = past
	}
	return f
}

// follow returns once the task can go no further for now. If ctx ends first, it
// pauses the task, unless that only waits for its timer.
func (f *follower) follow(ctx context.Context) (task.Result, error) {
	f.asked, f.paused = map[string]bool{}, false
	result, err := f.untilRest(ctx)
	if err != nil && (ctx.Err() != nil || errors.Is(err, keyboard.ErrInterrupted)) {
		return f.pause(ctx)
	}
	if errors.Is(err, client.ErrStopped) {
		err = fmt.Errorf("the server was stopped. The task is kept: `halley resume %s` goes on with it", f.id)
	}
	return result, err
}

func (f *follower) untilRest(ctx context.Context) (task.Result, error) {
	for untilRest := true; ; {
		if err := f.watch(ctx, untilRest); err != nil {
			return task.Result{}, err
		}
		result, err := f.server.Get(ctx, f.id)
		if err != nil {
			return result, err
		}
		asked, err := f.askAll(ctx, result)
		if err != nil {
			return result, err
		}
		untilRest = asked || result.Status == event.Running || result.Seq > f.seen
		// With someone watching, a task that only waits for its timer is waited for.
		if !untilRest && (!f.canAsk() || !f.sleeping || len(result.Requests) > 0) {
			return result, nil
		}
	}
}

// watch shows events until the task rests or has something to ask. Without
// untilRest it waits for one event.
func (f *follower) watch(ctx context.Context, untilRest bool) error {
	options := client.FollowOptions{After: f.seen, UntilRest: untilRest, Live: !f.json}
	if !f.json {
		defer f.progress.Open()()
	}
	err := f.server.Follow(ctx, f.id, options, func(update task.Update) error {
		if update.Live != nil {
			f.progress.Live(*update.Live)
			return nil
		}
		body, err := f.take(*update.Event)
		if err == nil && (!untilRest || f.mayHaveRequest(body)) {
			return errLookAgain
		}
		return err
	})
	return unlessLookAgain(err)
}

func unlessLookAgain(err error) error {
	if errors.Is(err, errLookAgain) {
		return nil
	}
	return err
}

// mayHaveRequest reports whether the event just taken is a reason to look for
// something to ask. A subagent's request must not wait for the others to finish,
// nor must an earlier one, once the task has acted on this command.
func (f *follower) mayHaveRequest(body event.Body) bool {
	_, opened := body.(event.RequestOpened)
	return f.canAsk() && !f.paused && f.seen > f.past && (opened || f.past > 0 && f.seen == f.past+1)
}

// take shows one event, and returns its body unless this version cannot read it.
func (f *follower) take(entry event.Event) (event.Body, error) {
	f.seen = entry.Seq
	if f.json {
		return nil, f.printJSON(entry)
	}
	body, err := entry.Decode()
	switch {
	case errors.Is(err, event.ErrUnknown):
		return nil, nil
	case err != nil:
		return nil, err
	case entry.Seq <= f.past:
		f.progress.Replay(entry.Agent, body)
	default:
		f.progress.Event(entry.Agent, body)
	}
	parked, _ := body.(event.TaskParked)
	f.sleeping = !parked.Until.IsZero()
	return body, nil
}

func (f *follower) pause(ctx context.Context) (task.Result, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pauseLimit)
	defer cancel()
	f.paused = true
	// Whoever stops watching a task that sleeps for days still wants it to wake.
	if result, err := f.server.Get(ctx, f.id); err == nil && f.sleeping && result.Status == event.Waiting && len(result.Requests) == 0 {
		return result, nil
	}
	err := f.server.Pause(ctx, f.id)
	// A conflict means that the task ended first.
	if err == nil || is[*task.ConflictError](err) {
		err = f.watch(ctx, true)
	}
	if err != nil {
		return task.Result{}, fmt.Errorf("task %s may still be running, since pausing it failed (%w). `halley cancel %[1]s` ends it", f.id, err)
	}
	return f.server.Get(ctx, f.id)
}
