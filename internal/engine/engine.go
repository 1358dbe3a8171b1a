package engine

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // registers SQLite with DBOS

	"halley/internal/store"
)

// These names are stored with queued work, so they never change. The default
// version is a hash of the binary, which would strand work at each upgrade.
const (
	applicationName    = "halley"
	applicationVersion = "1"
	workflowName       = "drive"
	queueName          = "activations"
	node               = "local"
)

const (
	// queuePoll can be long because Wake starts activations itself. A poll costs
	// 2 ms on SQLite, so a short one would keep an idle server warm.
	queuePoll       = time.Second
	shutdownTimeout = 10 * time.Second
)

// Driver runs a task until it has released the claim or ctx ends. A value on
// mail says that the inbox may hold something new. If the driver fails, the
// task is driven again after a while, unless the error is event.ErrUnknown.
type Driver func(ctx context.Context, claim store.Claim, mail <-chan struct{}) error

// Engine runs at most one activation for each task.
type Engine struct {
	store    *store.Store
	driver   Driver
	handlers map[string]TimerHandler
	dbos     dbos.Context

	// work ends when the engine closes, and with it every activation.
	work     context.Context
	stopWork context.CancelFunc
	workers  sync.WaitGroup

	mu   sync.Mutex
	live map[string]*slot
	// foreign holds the tasks that a newer Halley has written to.
	foreign map[string]bool
}

// New prepares an engine. It runs nothing until Start.
func New(ctx context.Context, db *store.Store, driver Driver) (*Engine, error) {
	ctx = context.WithoutCancel(ctx)
	e := &Engine{
		store: db, driver: driver,
		live: map[string]*slot{}, foreign: map[string]bool{},
	}
	e.work, e.stopWork = context.WithCancel(ctx)
	err := db.Migrating(ctx, func() (err error) {
		e.dbos, err = dbos.NewContext(ctx, dbos.Config{
			AppName: applicationName, ApplicationVersion: applicationVersion, ExecutorID: node,
			SQLiteSystemDB: db.SQLite(), SystemDBPool: db.Postgres(),
			Logger: slog.New(warningsOnly{slog.Default().Handler(), e.work}),
		})
		if err != nil {
			return err
		}
		// The log counts deaths, so DBOS must never give up on a task.
		dbos.RegisterWorkflow(e.dbos, e.drive, dbos.WithWorkflowName(workflowName), dbos.WithMaxRecoveryAttempts(-1))
		_, err = dbos.RegisterQueue(e.dbos, queueName, dbos.WithQueueBasePollingInterval(queuePoll))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("prepare the queue of tasks: %w", err)
	}
	return e, nil
}

// Start takes up the tasks that were running when the last server ended, and
// then whatever is woken.
func (e *Engine) Start(ctx context.Context, handlers map[string]TimerHandler) error {
	e.handlers = map[string]TimerHandler{store.WakeTimer: e.wakeOnTimer}
	maps.Copy(e.handlers, handlers)
	if err := e.sweep(ctx); err != nil {
		return err
	}
	if err := dbos.Launch(e.dbos); err != nil {
		return fmt.Errorf("start the queue of tasks: %w", err)
	}
	e.workers.Go(e.keepTimers)
	e.workers.Go(e.keepHouse)
	return nil
}

// Wake runs change, which posts to the task's inbox, and queues an activation,
// in one transaction. It then signals or starts one without waiting for the
// queue, whose own will find nothing to do unless the server dies first.
func (e *Engine) Wake(ctx context.Context, task string, change func(store.Tx) error) error {
	if err := e.enqueue(ctx, task, change); err != nil {
		return err
	}
	e.mu.Lock()
	held := e.live[task]
	if held != nil {
		held.poke()
	}
	e.mu.Unlock()
	if held == nil && e.work.Err() == nil {
		if _, err := dbos.RunWorkflow(e.dbos, e.drive, task); err != nil {
			slog.Warn("an activation is left to the queue", "task", task, "error", err)
		}
	}
	return nil
}

func (e *Engine) enqueue(ctx context.Context, task string, change func(store.Tx) error) error {
	return e.store.Write(ctx, func(tx store.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		_, err := dbos.Enqueue[bool](e.dbos, queueName, workflowName, task, dbos.WithEnqueueTransaction(tx.Tx))
		return err
	})
}

// Busy reports whether any task has work to do or a timer set.
func (e *Engine) Busy(ctx context.Context) bool {
	running, err := e.runnable(ctx)
	if err != nil || len(running) > 0 {
		return true
	}
	timers, err := e.store.Timers(ctx, 1)
	return err != nil || len(timers) > 0
}

// Working is Busy without the timers that are not due yet.
func (e *Engine) Working(ctx context.Context) bool {
	// A timer makes its task runnable as it goes, so in this order one of them is seen.
	timers, err := e.store.Timers(ctx, 1)
	if err != nil || len(timers) > 0 && !timers[0].Due.After(e.store.Now()) {
		return true
	}
	running, err := e.runnable(ctx)
	return err != nil || len(running) > 0
}

// Close ends the activations, whose tasks go on at the next start.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.stopWork()
	e.mu.Unlock()
	e.workers.Wait()
	return dbos.Shutdown(e.dbos, shutdownTimeout)
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// warningsOnly keeps DBOS's account of its ordinary work out of the log, and
// its complaints about being shut down.
type warningsOnly struct {
	slog.Handler
	work context.Context
}

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.work.Err() == nil && w.Handler.Enabled(ctx, level)
}

func (w warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{w.Handler.WithAttrs(attrs), w.work}
}
