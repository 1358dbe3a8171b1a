package app

import (
	"context"
	"path/filepath"

	"halley/internal/capability/schedule"
	"halley/internal/document"
	"halley/internal/task"
)

func (a *App) wireSchedules(context.Context) error {
	schedules := schedule.New(schedule.Parts{
		Config: a.cfg, DB: a.Store, Tasks: a.Tasks, Outbox: a.outbox, Proxy: a.proxy, Sandboxes: a.sandboxes,
		Documents: document.NewReader(filepath.Join(a.cfg.Cache, "pdf")), Key: a.vault.Key,
	})
	a.Tasks.Extend(task.Extension{Tools: schedules.Tools(), Observe: schedules.Observe, Timers: schedules.Timers()})
	a.Routes.Schedules = schedules
	return nil
}
