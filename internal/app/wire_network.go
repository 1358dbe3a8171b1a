package app

import (
	"context"
	"slices"

	"halley/internal/capability/research"
	"halley/internal/capability/workspace"
	"halley/internal/egress"
	"halley/internal/task"
)

type networkParts struct{ proxy *egress.Proxy }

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
