package app

import (
	"cmp"
	"context"
	"sync"

	"halley/internal/backup"
	"halley/internal/sandbox"
	"halley/internal/task"
)

func (a *App) wireStorage(ctx context.Context) error {
	watch := sandbox.NewDiskWatch(a.sandboxes, a.Tasks.Warn)
	pruner := task.Pruner{Tasks: a.Tasks, Runs: a.sandboxes.Runs}
	a.Tasks.Extend(task.Extension{Room: func(id string) error { return cmp.Or(a.Store.Room(), watch.Room(id)) }})
	a.Routes.Storage = struct {
		backup.Source
		task.Pruner
	}{backup.Source{Config: a.cfg, Store: a.Store, Key: a.vault.ExportKey}, pruner}

	var workers sync.WaitGroup
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	a.onStart(func(context.Context) error {
		workers.Go(func() { watch.Run(work) })
		workers.Go(func() { pruner.Run(work) })
		return nil
	})
	a.onClose(func() error {
		stop()
		workers.Wait()
		return nil
	})
	return nil
}
