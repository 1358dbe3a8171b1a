package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"halley/internal/store"
)

const (
	// sweepEvery is also the longest that a timer sleeps unchecked, since the
	// machine may be suspended or its clock set.
	sweepEvery = 5 * time.Second
	pruneBatch = 500
)

// keepTimers wakes each task when its timer is due.
func (e *Engine) keepTimers() {
	for {
		wait, err := e.fireTimer(e.work)
		if err != nil && e.work.Err() == nil {
			slog.Error("a timer could not fire", "error", err)
		}
		select {
		case <-time.After(wait):
		case <-e.timersChanged:
		case <-e.work.Done():
			return
		}
	}
}

// fireTimer fires the first timer if it is due, and returns when to look again.
func (e *Engine) fireTimer(ctx context.Context) (time.Duration, error) {
	task, due, err := e.store.NextTimer(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return sweepEvery, nil
	}
	if err != nil {
		return sweepEvery, err
	}
	if wait := time.Until(due); wait > 0 {
		return min(wait, sweepEvery), nil
	}
	err = e.Wake(ctx, task, func(tx store.Tx) error {
		// The task is locked before its timer, as in a release.
		if _, err := tx.LockTask(ctx, task); err != nil {
			return err
		}
		if taken, err := tx.TakeTimer(ctx, task); err != nil || !taken {
			return err
		}
		return tx.Post(ctx, task)
	})
	if err != nil {
		return sweepEvery, err
	}
	return 0, nil
}

func (e *Engine) keepHouse() {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-e.work.Done():
			return
		}
		if err := errors.Join(e.sweep(e.work), e.prune()); err != nil && e.work.Err() == nil {
			slog.Error("the queue's upkeep failed", "error", err)
		}
	}
}

// runnable returns the tasks that have work which this version can do.
func (e *Engine) runnable(ctx context.Context) ([]string, error) {
	tasks, err := e.store.Running(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(tasks, func(task string) bool { return e.foreign[task] }), err
}

// sweep queues an activation for each task that has work and no activation.
func (e *Engine) sweep(ctx context.Context) error {
	tasks, err := e.runnable(ctx)
	for _, task := range tasks {
		e.mu.Lock()
		held := e.live[task] != nil
		e.mu.Unlock()
		if !held {
			err = errors.Join(err, e.enqueue(ctx, task, func(store.Tx) error { return nil }))
		}
	}
	return err
}

// prune deletes DBOS's records of activations that have ended.
func (e *Engine) prune() error {
	ended, err := dbos.ListWorkflows(e.dbos,
		dbos.WithFilterStatus(dbos.WorkflowStatusSuccess, dbos.WorkflowStatusError, dbos.WorkflowStatusCancelled),
		dbos.WithFilterLimit(pruneBatch), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	if err != nil || len(ended) == 0 {
		return err
	}
	ids := make([]string, len(ended))
	for i, workflow := range ended {
		ids[i] = workflow.ID
	}
	return dbos.DeleteWorkflows(e.dbos, ids)
}
