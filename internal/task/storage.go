package task

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/sandbox"
	"halley/internal/store"
)

const (
	// firstPruning lets a server start first, and comes before an idle one leaves.
	firstPruning = 2 * time.Second
	pruneEvery   = time.Hour
)

// Pruned is a task that pruning removes.
type Pruned struct {
	Task   string       `json:"task"`
	Goal   string       `json:"goal"`
	Status event.Status `json:"status"`
	Ended  time.Time    `json:"ended"`
	Bytes  int64        `json:"bytes" doc:"The disk space that its files take."`
}

// Pruner removes tasks that ended long ago.
type Pruner struct {
	Tasks *Service
	// Runs reports whether a task has a process, as one that it was asked to keep.
	Runs func(task string) bool
}

// Prune removes the tasks that ended more than age ago, of one owner or for ""
// of all. A dry run only lists them.
func (p Pruner) Prune(ctx context.Context, owner string, age time.Duration, dryRun bool) ([]Pruned, error) {
	s := p.Tasks
	rows, err := s.db.EndedBefore(ctx, owner, s.db.Now().Add(-age))
	pruned := []Pruned{}
	for _, row := range rows {
		size := sandbox.DiskUse(s.cfg, row.ID, func(string) bool { return true })
		// It may have been reopened or removed while earlier ones were dealt with.
		now, err := s.find(ctx, row.Owner, row.ID)
		if errors.Is(err, store.ErrNotFound) || err == nil && (now != row || p.Runs(row.ID)) {
			continue
		}
		if err == nil && !dryRun {
			err = s.Remove(ctx, row.Owner, row.ID)
		}
		if err != nil {
			return pruned, err
		}
		pruned = append(pruned, Pruned{Task: row.ID, Goal: row.Goal, Status: row.Status, Ended: row.Updated, Bytes: int64(size)})
	}
	return pruned, err
}

// Run prunes as the settings say, until ctx ends. It sets no stored timer, which
// would keep a background server from leaving.
func (p Pruner) Run(ctx context.Context) {
	age := p.Tasks.cfg.Storage.PruneAge()
	for wait := firstPruning; age > 0; wait = pruneEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		pruned, err := p.Prune(ctx, "", age, false)
		for _, task := range pruned {
			slog.Info("an old task was pruned", "task", task.Task, "size", config.Size(task.Bytes))
		}
		if err != nil && ctx.Err() == nil {
			slog.Error("old tasks could not be pruned", "error", err)
		}
	}
}

// Warn gives a task's orchestrator a word from Halley, if the task is working.
func (s *Service) Warn(ctx context.Context, id, warning string) {
	working := func(status event.Status) bool { return status == event.Running }
	err := s.post(ctx, id, working, event.Draft{Agent: event.Main, Body: event.Message{From: event.FromHalley, Text: warning}})
	if err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
		slog.Warn("a task could not be warned", "task", id, "error", err)
	}
}
