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
	network := t.proxy.Open(ctx, originOf(call), call)
	process, err := t.sandboxes.Start(ctx, call.Task, sandbox.Command{
		Script: args.Command, Environment: network.Environment(sandbox.ProxyAddress), Keep: args.Keep, Output: out,
	})
	if err != nil {
		network.Close()
		ended()
		return tool.Result{}, err
	}
	j := &job{id: call.ID, process: process, output: out, network: network, keep: args.Keep}
	patience := t.patience
	if args.Keep {
		patience = min(patience, keptPatience)
	}
	j.await(ctx, call, process.Exited(), patience)
	if ctx.Err() != nil && !j.exited() {
		network.Close()
		process.Halt()
		ended()
		out.close(j.outcome())
		return tool.Result{}, ctx.Err()
	}
	if j.exited() && !process.Exit().Lingering {
		network.Close()
		ended()
		out.close(j.outcome())
		return t.withUnsent(ctx, call, j, j.report())
	}
	out.startLog()
	result := j.report()
	exited := j.told.Load()
	t.follow(context.WithoutCancel(ctx), call, j, ended)
	if exited {
		return t.withUnsent(ctx, call, j, result)
	}
	result.Ongoing = !args.Keep
	return result, nil
}

func logName(id string) string { return ".halley/logs/" + id + ".log" }
