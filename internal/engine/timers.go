package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"halley/internal/store"
)

// maxFiring bounds the timers that are handled at once.
const maxFiring = 32

// TimerHandler does what a timer was set for. It must move or clear the timer
// in the transaction that does its work: until then it is called again.
type TimerHandler func(ctx context.Context, timer store.Timer) error

type timerKey struct{ kind, key string }

// keepTimers calls each timer's handler when it is due, one at a time for a key.
func (e *Engine) keepTimers() {
	var firing sync.WaitGroup
	defer firing.Wait()
	busy := map[timerKey]bool{}
	fired := make(chan timerKey, maxFiring)
	for {
		// A timer that has just been handled must not be seen as it was before.
		for len(fired) > 0 {
			delete(busy, <-fired)
		}
		timers, err := e.store.Timers(e.work, maxFiring+1)
		if err != nil && e.work.Err() == nil {
			slog.Error("the timers cannot be read", "error", err)
		}
		wait := sweepEvery
		for _, timer := range timers {
			key := timerKey{timer.Kind, timer.Key}
			if left := timer.Due.Sub(e.store.Now()); left > 0 {
				wait = min(wait, left)
			} else if !busy[key] && len(busy) < maxFiring {
				busy[key] = true
				firing.Go(func() {
					e.fire(timer)
					fired <- key
				})
			}
		}
		select {
		case key := <-fired:
			delete(busy, key)
		case <-time.After(wait):
		case <-e.store.TimersChanged():
		case <-e.work.Done():
			return
		}
	}
}

// fire holds a timer back for a while if its handler fails.
func (e *Engine) fire(timer store.Timer) {
	err := guarded(func() error {
		if handle := e.handlers[timer.Kind]; handle != nil {
			return handle(e.work, timer)
		}
		// A newer Halley set it. Put off, it stays for that one and blocks no other.
		timer.Due = e.store.Now().Add(time.Hour)
		return e.store.Write(e.work, func(tx store.Tx) error { return tx.SetTimer(e.work, timer) })
	})
	if err == nil || e.work.Err() != nil {
		return
	}
	slog.Error("a timer failed", "kind", timer.Kind, "key", timer.Key, "error", err)
	select {
	case <-time.After(sweepEvery):
	case <-e.work.Done():
	}
}

func (e *Engine) wakeOnTimer(ctx context.Context, timer store.Timer) error {
	return e.Wake(ctx, timer.Key, func(tx store.Tx) error {
		// The task is locked before its timer, as in a release.
		if _, err := tx.LockTask(ctx, timer.Key); err != nil {
			return err
		}
		if taken, err := tx.TakeTimer(ctx, timer); err != nil || !taken {
			return err
		}
		return tx.Post(ctx, timer.Key)
	})
}
