package workspace

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"halley/internal/sandbox"
	"halley/internal/tool"
)

// keptPatience is long enough to see a server start or fail.
const keptPatience = 3 * time.Second

type bashArgs struct {
	Command string `json:"command"`
	Keep    bool   `json:"keep,omitempty" jsonschema_description:"Leave it running after the task ends, as for a server"`
}

func (t *toolset) bash(ctx context.Context, call *tool.Call, args bashArgs) (tool.Result, error) {
	if strings.TrimSpace(args.Command) == "" {
		return tool.Result{}, errors.New("the command is empty")
	}
	out := &output{logName: logName(call.ID)}
	out.createLog = func() (*os.File, error) {
		files, err := sandbox.OpenWorkspace(t.cfg, call.Task)
		if err != nil {
			return nil, err
		}
		defer files.Close()
		return files.Create(out.logName)
	}
	ended := t.ledgerOf(call.Task).commandRuns(call.Agent)
	process, err := t.sandboxes.Start(ctx, call.Task, sandbox.Command{Script: args.Command, Keep: args.Keep, Output: out})
	if err != nil {
		ended()
		return tool.Result{}, err
	}
	j := &job{id: call.ID, process: process, output: out, keep: args.Keep}
	patience := t.patience
	if args.Keep {
		patience = min(patience, keptPatience)
	}
	j.await(ctx, call, process.Exited(), patience)
	if ctx.Err() != nil && !j.exited() {
		process.Stop()
		ended()
		out.close(j.outcome())
		return tool.Result{}, ctx.Err()
	}
	if j.exited() && !process.Exit().Lingering {
		ended()
		out.close(j.outcome())
		return j.report(), nil
	}
	out.startLog()
	result := j.report()
	t.follow(context.WithoutCancel(ctx), call, j, ended)
	return result, nil
}

func logName(id string) string { return ".halley/logs/" + id + ".log" }
