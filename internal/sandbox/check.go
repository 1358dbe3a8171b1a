package sandbox

import (
	"context"
	"fmt"
	"os"
	"strings"

	"halley/internal/config"
	"halley/internal/tool"
)

func unavailable(reason string) error {
	return &tool.UnavailableError{Message: "Halley cannot isolate commands on this machine, so it runs none. " + reason}
}

// Check runs a command in a real sandbox. If this machine cannot isolate, the
// error is a *tool.UnavailableError that says how to mend that.
func Check(ctx context.Context, cfg *config.Config) error {
	return try(ctx, installedToolbox(cfg), "true")
}

// try runs a script in a sandbox that belongs to no task.
func try(ctx context.Context, toolbox []mount, script string) error {
	scratch, err := os.MkdirTemp("", "halley-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	mounts, err := taskMounts(&config.Config{Home: scratch}, "check")
	if err != nil {
		return err
	}
	g, err := launch(ctx, layout{mounts: append(mounts, toolbox...), secret: scratch})
	if err != nil {
		return err
	}
	defer g.close()
	var output strings.Builder
	process, err := g.run(Command{Script: script, Output: &output})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-process.Ended():
	}
	if exit := process.Exit(); exit.Err != nil {
		return exit.Err
	} else if exit.Status != 0 {
		return fmt.Errorf("`%s` failed in the sandbox: %s", script, strings.TrimSpace(output.String()))
	}
	return nil
}
