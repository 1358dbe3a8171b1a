package task

import (
	"context"
	"sync"
	"time"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/store"
)

// flushDelay is the longest that an event waits for others to share its trip
// to the disk. Nothing outside the process sees it, or depends on it, until then.
const flushDelay = 10 * time.Millisecond

// journal is an activation's hold on the log: the state so far, and the events
// on their way to the store.
type journal struct {
	db    *store.Store
	claim store.Claim
	feed  *feed
	// observe is run in the transaction of each batch.
	observe func(store.Tx, event.Options, []event.Event) error
	budget  *policy.Budget
	// abort ends the activation, once nothing more can be stored.
	abort context.CancelCauseFunc

	// flushing keeps batches in order.
	flushing sync.Mutex

	// mu guards the rest, and all that the activation's goroutines share.
	mu      sync.Mutex
	state   *state
	pending store.Batch
	timer   *time.Timer
	broken  error
}

// locked runs change as one step. What it adds is stored together.
func (j *journal) locked(change func(*state)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(j.state)
}

// add appends events. It needs the lock.
func (j *journal) add(agent string, bodies ...event.Body) {
	for _, body := range bodies {
		if notice, ok := body.(event.Notice); ok && j.state.notices[notice.Text] {
			continue
		}
		// The state takes the stored form, so that it is the same after a restart.
		e, err := j.db.Encode(j.claim.ID, j.state.seq+1, event.Draft{Agent: agent, Body: body})
		if err == nil {
			err = j.state.apply(e)
		}
		if err != nil {
			j.fail(err)
			return
		}
		j.pending.Events = append(j.pending.Events, e)
		switch body := body.(type) {
		case event.RequestOpened:
			j.pending.Opened = append(j.pending.Opened, body)
		case event.RequestSettled:
			j.pending.Settled = append(j.pending.Settled, body.ID)
		}
	}
	j.flushSoon()
}

func (j *journal) charge(charge store.Charge) {
	j.locked(func(*state) {
		j.pending.Charges = append(j.pending.Charges, charge)
		j.flushSoon()
	})
}

func (j *journal) flushSoon() {
	if j.timer == nil {
		// A failure aborts the activation.
		j.timer = time.AfterFunc(flushDelay, func() { _ = j.sync() })
	}
}

func (j *journal) fail(err error) {
	if j.broken == nil {
		j.broken = err
		j.abort(err)
	}
}

// sync returns once all that was added is on disk. It comes before anything
// that must not happen unrecorded.
func (j *journal) sync() error {
	_, err := j.flush(nil)
	return err
}

// flush is sync, and also gives up the claim if asked to and the inbox is empty.
func (j *journal) flush(release *store.Release) (released bool, err error) {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	var batch store.Batch
	j.locked(func(s *state) {
		batch, j.pending, err = j.pending, store.Batch{}, j.broken
		batch.Seq, batch.Spent, batch.Release = s.seq, j.budget.Spent(), release
		options := s.options
		batch.Also = func(tx store.Tx) error { return j.observe(tx, options, batch.Events) }
		if j.timer != nil {
			j.timer.Stop()
			j.timer = nil
		}
	})
	if err != nil || len(batch.Events)+len(batch.Charges) == 0 && batch.Taken == 0 && release == nil {
		return false, err
	}
	// What has happened is stored even while the activation is being ended.
	if released, err = j.db.Append(context.Background(), j.claim, batch); err != nil {
		j.locked(func(*state) { j.fail(err) })
		return false, err
	}
	for i := range batch.Events {
		j.feed.publish(j.claim.ID, Update{Event: &batch.Events[i]})
	}
	if released {
		j.feed.publish(j.claim.ID, Update{})
	}
	return released, nil
}
