package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"halley/internal/sandbox"
	"halley/internal/tool"
)

type processArgs struct {
	ID     string `json:"id"`
	Action string `json:"action" jsonschema:"enum=read,enum=stop"`
}

func (a processArgs) effect() tool.Effect {
	if a.Action == "stop" {
		return tool.Local
	}
	return tool.Read
}

func (t *toolset) process(ctx context.Context, call *tool.Call, args processArgs) (tool.Result, error) {
	t.mu.Lock()
	j := t.jobs[jobKey{call.Task, args.ID}]
	t.mu.Unlock()
	if j == nil {
		return t.pastJob(call.Task, args.ID)
	}
	result, err := t.attend(ctx, call, j, args.Action)
	if err != nil {
		return tool.Result{}, err
	}
	defer t.dropIfDone(jobKey{call.Task, j.id}, j)
	return t.withUnsent(ctx, call, j, result)
}

func (t *toolset) attend(ctx context.Context, call *tool.Call, j *job, action string) (tool.Result, error) {
	j.reading.RLock()
	defer j.reading.RUnlock()
	if action == "stop" {
		defer context.AfterFunc(ctx, j.process.Halt)()
		j.process.Stop()
		j.network.Close()
		text, log := j.output.take()
		return tool.Result{Text: strings.TrimLeft(text+"\n[Stopped.]", "\n"), WholeAt: log}, nil
	}
	switch exited := j.exited(); {
	case (j.keep || exited) && j.output.hasUnread(), j.network.CountUnsent() > 0:
		// It is likely a server, which will not exit however long one waits,
		// or it needs the user.
	case exited:
		j.await(ctx, call, j.process.Ended(), t.patience)
	default:
		j.await(ctx, call, j.process.Exited(), t.patience)
	}
	if err := ctx.Err(); err != nil {
		return tool.Result{}, err
	}
	return j.report(), nil
}

// pastJob reports on a command from its log, which also outlasts a restart.
func (t *toolset) pastJob(task, id string) (tool.Result, error) {
	files, err := sandbox.OpenWorkspace(t.cfg, task)
	if err != nil {
		return tool.Result{}, err
	}
	defer files.Close()
	name := logName(id)
	log, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return tool.Result{}, fmt.Errorf("no command has the id %q. %s", id, t.runningJobs(task))
	}
	if err != nil {
		return tool.Result{}, err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return tool.Result{}, fmt.Errorf("cannot read %s", name)
	}
	start := max(info.Size()-edge, 0)
	end, err := io.ReadAll(io.NewSectionReader(log, start, edge))
	if err != nil {
		return tool.Result{}, fmt.Errorf("cannot read %s", name)
	}
	text := "[It is no longer running. Its output:]\n"
	if start > 0 {
		text = fmt.Sprintf("[It is no longer running. The end of %s:]\n", name)
	}
	return tool.Result{Text: text + printable(end), WholeAt: name}, nil
}

func (t *toolset) runningJobs(task string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ids []string
	for key, j := range t.jobs {
		if key.task == task && !happened(j.process.Ended()) {
			ids = append(ids, key.id)
		}
	}
	if len(ids) == 0 {
		return "None is running"
	}
	slices.Sort(ids)
	return "Running: " + strings.Join(ids, ", ")
}
