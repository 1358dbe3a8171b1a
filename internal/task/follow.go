package task

import (
	"context"
	"sync"
	"time"

	"halley/internal/event"
)

const (
	followerBuffer = 1024
	// followPoll backs the feed, which drops what a slow follower has no room for.
	followPoll = time.Second
)

// feed passes updates to a task's followers. An empty update says that the
// task's status may have changed.
type feed struct {
	mu        sync.Mutex
	followers map[string]map[chan Update]bool
}

func (f *feed) publish(task string, update Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for follower := range f.followers[task] {
		select {
		case follower <- update:
		default:
		}
	}
}

func (f *feed) subscribe(task string) (updates <-chan Update, leave func()) {
	follower := make(chan Update, followerBuffer)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.followers[task] == nil {
		f.followers[task] = map[chan Update]bool{}
	}
	f.followers[task][follower] = true
	return follower, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if delete(f.followers[task], follower); len(f.followers[task]) == 0 {
			delete(f.followers, task)
		}
	}
}

// Follow emits every event after a seq, in order and without a gap, with live
// output between them. It goes on until ctx ends or, if untilRest, until the
// task is not running.
func (s *Service) Follow(ctx context.Context, owner, id string, after int64, untilRest bool, emit func(Update) error) error {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	updates, leave := s.feed.subscribe(row.ID)
	defer leave()
	follower := follower{updates: updates, emit: emit, after: max(after, 0)}
	for {
		if row, err = s.find(ctx, owner, row.ID); err != nil {
			return err
		}
		if err := s.db.Events(ctx, row.ID, follower.after, row.Seq, follower.emitEvent); err != nil {
			return translated(err, row.ID)
		}
		if untilRest && row.Status != event.Running {
			return nil
		}
		if err := follower.relay(ctx); err != nil {
			return err
		}
	}
}

type follower struct {
	updates <-chan Update
	emit    func(Update) error
	after   int64
}

func (f *follower) emitEvent(e event.Event) error {
	f.after = e.Seq
	return f.emit(Update{Event: &e})
}

// relay passes updates on until the store has to be consulted.
func (f *follower) relay(ctx context.Context) (err error) {
	for err == nil {
		select {
		case update := <-f.updates:
			switch {
			case update.Live != nil:
				err = f.emit(update)
			case update.Event != nil && update.Event.Seq <= f.after:
			case update.Event != nil && update.Event.Seq == f.after+1:
				err = f.emitEvent(*update.Event)
			default:
				// What is queued would be stale once the store has been read.
				for len(f.updates) > 0 {
					<-f.updates
				}
				return nil
			}
		case <-time.After(followPoll):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}
