package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"halley/internal/event"
	"halley/internal/store"
)

// slot is this process's hold on a task.
type slot struct {
	mail   chan struct{}
	cancel context.CancelFunc
	freed  chan struct{}
	// again is set when another activation gave way to this one, which may
	// already have released its claim.
	again bool
}

// poke needs the engine's lock.
func (s *slot) poke() {
	s.again = true
	signal(s.mail)
}

// drive is the one workflow. It has no steps and reports no failure to DBOS:
// the log and the claim say all that there is to recover.
func (e *Engine) drive(_ dbos.Context, task string) (bool, error) {
	ctx, held, taken := e.occupy(task)
	if !taken {
		return false, nil
	}
	for {
		err := guarded(func() error { return e.activate(ctx, task, held) })
		if err != nil && ctx.Err() == nil {
			slog.Error("an activation failed", "task", task, "error", err)
		}
		e.mu.Lock()
		again := held.again && err == nil && ctx.Err() == nil
		held.again = false
		if errors.Is(err, event.ErrUnknown) {
			e.foreign[task] = true
		}
		if !again {
			e.vacate(task, held)
		}
		e.mu.Unlock()
		if !again {
			return true, nil
		}
	}
}

// occupy takes a task's slot, or else signals and returns its holder. Once the
// engine is closing it returns neither.
func (e *Engine) occupy(task string) (ctx context.Context, held *slot, taken bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if held := e.live[task]; held != nil {
		held.poke()
		return nil, held, false
	}
	if e.work.Err() != nil {
		return nil, nil, false
	}
	ctx, cancel := context.WithCancel(e.work)
	held = &slot{mail: make(chan struct{}, 1), cancel: cancel, freed: make(chan struct{})}
	e.live[task] = held
	e.workers.Add(1)
	return ctx, held, true
}

// vacate needs the lock.
func (e *Engine) vacate(task string, held *slot) {
	delete(e.live, task)
	held.cancel()
	close(held.freed)
	e.workers.Done()
}

// guarded keeps a fault in one task from ending the server.
func guarded(run func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	return run()
}

func (e *Engine) activate(ctx context.Context, task string, held *slot) error {
	claim, err := e.store.Claim(ctx, task, node)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return e.driver(ctx, claim, held.mail)
}

// Exclude ends a task's activation, if it has one, and lets none begin while
// change runs.
func (e *Engine) Exclude(ctx context.Context, task string, change func() error) error {
	for {
		_, held, taken := e.occupy(task)
		if held == nil {
			return errors.New("The server is stopping. Try again.")
		}
		if taken {
			defer func() {
				e.mu.Lock()
				defer e.mu.Unlock()
				e.vacate(task, held)
			}()
			return change()
		}
		held.cancel()
		select {
		case <-held.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
