package app

import (
	"context"
	"errors"
	"slices"

	"halley/internal/api"
	"halley/internal/config"
	"halley/internal/egress"
	"halley/internal/notify"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/task"
	"halley/internal/vault"
)

// App is a running Halley, without its ways in.
type App struct {
	Tasks *task.Service
	Store *store.Store
	// Routes has the parts that the API serves.
	Routes api.Options

	cfg       *config.Config
	sandboxes *sandbox.Manager
	vault     *vault.Vault
	proxy     *egress.Proxy
	outbox    *notify.Outbox
	starters  []func(context.Context) error
	closers   []func() error
}

// Open opens the store and takes up the tasks that were running.
func Open(ctx context.Context, cfg *config.Config) (*App, error) {
	a := &App{cfg: cfg}
	steps := []func(context.Context) error{
		a.wireStore, a.wireVault, a.wireTasks, a.wireNetwork, a.wireNotify, a.wireShare, a.wireSchedules, a.wireStorage, a.start,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// onStart has start called once tasks run.
func (a *App) onStart(start func(context.Context) error) { a.starters = append(a.starters, start) }

// onClose has stop called once tasks have stopped, before what was wired earlier.
func (a *App) onClose(stop func() error) { a.closers = append(a.closers, stop) }

func (a *App) start(ctx context.Context) error {
	for _, start := range append([]func(context.Context) error{a.Tasks.Start}, a.starters...) {
		if err := start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Busy reports whether leaving now would interrupt work, miss a timer or end a
// process that a task was asked to keep.
func (a *App) Busy(ctx context.Context) bool { return a.Tasks.Busy(ctx) || a.sandboxes.Busy() }

// Working reports whether handing over to another server would interrupt
// anything. That one would take up the timers.
func (a *App) Working(ctx context.Context) bool { return a.Tasks.Working(ctx) || a.sandboxes.Busy() }

// Close interrupts the running tasks, which go on at the next start.
func (a *App) Close() (err error) {
	if a.Tasks != nil {
		err = a.Tasks.Close()
	}
	for _, stop := range slices.Backward(a.closers) {
		err = errors.Join(err, stop())
	}
	return err
}
