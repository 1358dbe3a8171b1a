package app

import (
	"context"
	"errors"
	"slices"

	"halley/internal/capability/research"
	"halley/internal/capability/workspace"
	"halley/internal/config"
	"halley/internal/egress"
	"halley/internal/localmodel"
	"halley/internal/router"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/task"
)

// App is a running Halley, without its ways in.
type App struct {
	Tasks  *task.Service
	Router *router.Router

	store     *store.Store
	sandboxes *sandbox.Manager
	local     *localmodel.Manager
}

// Open opens the store and takes up the tasks that were running.
func Open(ctx context.Context, cfg *config.Config) (*App, error) {
	guard, err := egress.New(cfg)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	a := &App{store: db, sandboxes: sandbox.NewManager(cfg), local: localmodel.New(cfg)}
	a.Router = router.New(cfg, a.local)
	a.Tasks, err = task.Start(ctx, task.Parts{
		Config: cfg, Store: db, Models: a.Router, Sandboxes: a.sandboxes,
		Tools: slices.Concat(workspace.Tools(cfg, a.sandboxes), research.Tools(guard, research.WithCache(cfg.Cache))),
	})
	if err != nil {
		return nil, errors.Join(err, a.closeBelowTasks())
	}
	return a, nil
}

// Busy reports whether leaving now would interrupt work, miss a timer or end a
// process that a task was asked to keep.
func (a *App) Busy(ctx context.Context) bool { return a.Tasks.Busy(ctx) || a.sandboxes.Busy() }

// Close interrupts the running tasks, which go on at the next start.
func (a *App) Close() error { return errors.Join(a.Tasks.Close(), a.closeBelowTasks()) }

func (a *App) closeBelowTasks() error {
	return errors.Join(a.sandboxes.Close(), a.local.Close(), a.store.Close())
}
