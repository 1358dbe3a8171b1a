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
