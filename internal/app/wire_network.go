package app

import (
	"context"
	"slices"

	"halley/internal/capability/research"
	"halley/internal/capability/workspace"
	"halley/internal/egress"
	"halley/internal/task"
)

type networkParts struct{}

func (a *App) wireNetwork(context.Context) error {
	guard, err := egress.New(a.cfg)
	if err != nil {
		return err
	}
	a.Tasks.Extend(task.Extension{Tools: slices.Concat(workspace.Tools(a.cfg, a.sandboxes), research.Tools(guard, research.WithCache(a.cfg.Cache)))})
	return nil
}
