package app

import (
	"context"
	"net/http"

	"halley/internal/capability/share"
	"halley/internal/egress"
	"halley/internal/task"
)

func (a *App) wireShare(context.Context) error {
	shares := share.New(a.cfg, func(owner, id, call string) *http.Client {
		return a.proxy.Client(egress.Origin{Owner: owner, Task: id, Call: call})
	})
	a.Tasks.Extend(task.Extension{Tools: shares.Tools(), Prepare: shares.Prepare})
	return nil
}
