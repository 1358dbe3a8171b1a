package app

import (
	"context"

	"halley/internal/engine"
	"halley/internal/notify"
	"halley/internal/task"
)

type notifyParts struct{ outbox *notify.Outbox }

func (a *App) wireNotify(context.Context) error {
	a.outbox = notify.New(a.cfg, a.Store, a.vault)
	a.Tasks.Extend(task.Extension{
		Prepare: a.outbox.Prepare, Observe: a.outbox.Observe,
		Timers: map[string]engine.TimerHandler{notify.TimerKind: a.outbox.Deliver},
	})
	a.Routes.Notifications = a.outbox
	return nil
}
