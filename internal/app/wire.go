package app

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"halley/internal/backup"
	"halley/internal/capability/research"
	"halley/internal/capability/schedule"
	"halley/internal/capability/share"
	"halley/internal/capability/workspace"
	"halley/internal/document"
	"halley/internal/egress"
	"halley/internal/engine"
	"halley/internal/localmodel"
	"halley/internal/notify"
	"halley/internal/router"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/task"
	"halley/internal/vault"
)

func (a *App) wireStore(ctx context.Context) (err error) {
	if a.Store, err = store.Open(ctx, a.cfg); err == nil {
		a.onClose(a.Store.Close)
	}
	return err
}

func (a *App) wireVault(context.Context) error {
	a.vault = vault.Open(a.cfg, a.Store)
	a.Routes.Secrets = a.vault
	return nil
}

func (a *App) wireTasks(ctx context.Context) error {
	local := localmodel.New(a.cfg)
	a.onClose(local.Close)
	a.sandboxes = sandbox.NewManager(a.cfg)
	a.onClose(a.sandboxes.Close)
	models := router.New(a.cfg, local)
	tasks, err := task.New(ctx, task.Parts{Config: a.cfg, Store: a.Store, Models: models, Sandboxes: a.sandboxes, Secrets: a.vault})
	if err == nil {
		a.Tasks, a.Routes.Tasks, a.Routes.Models = tasks, tasks, models
	}
	return err
}

func (a *App) wireNetwork(context.Context) (err error) {
	if a.proxy, err = egress.NewProxy(a.cfg, a.Store, a.vault); err != nil {
		return err
	}
	a.onClose(a.proxy.Close)
	a.sandboxes.UseProxy(a.proxy)
	a.Routes.Traffic = a.proxy
	a.Tasks.Extend(task.Extension{Tools: slices.Concat(
		workspace.Tools(a.cfg, a.sandboxes, a.proxy), research.Tools(a.proxy, research.WithCache(a.cfg.Cache)),
	)})
	return nil
}

func (a *App) wireNotify(context.Context) error {
	a.outbox = notify.New(a.cfg, a.Store, a.vault)
	a.Tasks.Extend(task.Extension{
		Prepare: a.outbox.Prepare, Observe: a.outbox.Observe,
		Timers: map[string]engine.TimerHandler{notify.TimerKind: a.outbox.Deliver},
	})
	a.Routes.Notifications = a.outbox
	return nil
}

func (a *App) wireShare(context.Context) error {
	shares := share.New(a.cfg, func(owner, id, call string) *http.Client {
		return a.proxy.Client(egress.Origin{Owner: owner, Task: id, Call: call})
	})
	a.Tasks.Extend(task.Extension{Tools: shares.Tools(), Prepare: shares.Prepare})
	return nil
}

func (a *App) wireSchedules(context.Context) error {
	schedules := schedule.New(schedule.Parts{
		Config: a.cfg, DB: a.Store, Tasks: a.Tasks, Outbox: a.outbox, Proxy: a.proxy, Sandboxes: a.sandboxes,
		Documents: document.NewReader(filepath.Join(a.cfg.Cache, "pdf")), Key: a.vault.Key,
	})
	a.Tasks.Extend(task.Extension{Tools: schedules.Tools(), Observe: schedules.Observe, Timers: schedules.Timers(), MonthlyBudget: schedules.MonthlyBudget})
	a.Routes.Schedules = schedules
	return nil
}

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
