package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
	"halley/internal/client"
	"halley/internal/task"
)

const (
	defaultTaskLimit = 100
	// goalColumns is how much of a goal a list shows where nothing sets a width.
	goalColumns = 80
)

// connected wraps the work of a command that needs the server.
func (p *program) connected(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := p.connect(command.Context()); err != nil {
			return err
		}
		return work(command.Context(), args)
	}
}

func (p *program) tasksCommand() *cobra.Command {
	var limit int
	command := &cobra.Command{
		Use:        "tasks",
		Short:      "List tasks, the newest first",
		SuggestFor: []string{"list", "ls", "ps"},
		Args:       arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error {
			if limit < 1 {
				return misuse("--limit must be at least 1.")
			}
			return nil
		},
		RunE: p.connected(func(ctx context.Context, _ []string) error {
			tasks, err := p.server.List(ctx, limit)
			if err != nil {
				return err
			}
			if p.json {
				return p.printJSON(append([]task.Summary{}, tasks...))
			}
			p.listTasks(tasks)
			if len(tasks) == limit && limit == defaultTaskLimit {
				p.stderr.Say("These are the newest %d. --limit shows more.", limit)
			}
			return nil
		}),
	}
	command.Flags().IntVarP(&limit, "limit", "n", defaultTaskLimit, "list at most `N` tasks")
	return command
}

func (p *program) listTasks(tasks []task.Summary) {
	if len(tasks) == 0 {
		p.stderr.Say("There are no tasks yet. Start one: halley run \"GOAL\"")
		return
	}
	rows := [][]string{{"ID", "STATUS", "COST", "STARTED", "GOAL"}}
	for _, summary := range tasks {
		rows = append(rows, []string{
			screen.Line(summary.Task), screen.Line(string(summary.Status)), screen.Dollars(summary.CostUSD),
			screen.Minute(summary.Created), screen.Fit(screen.Line(summary.Goal), goalColumns),
		})
	}
	p.stdout.Table(rows)
}

func (p *program) showCommand() *cobra.Command {
	var flags taskFlags
	var events bool
	command := &cobra.Command{
		Use:        "show ID",
		Short:      "Show how a task stands: its plan, answer, files and requests",
		SuggestFor: []string{"status", "get"},
		Args:       arguments(1, 1),
		RunE: p.connected(func(ctx context.Context, args []string) error {
			return p.show(ctx, args[0], flags, events)
		}),
	}
	flags.addOut(command)
	command.Flags().BoolVar(&events, "events", false, "first print every step so far")
	return command
}

func (p *program) show(ctx context.Context, prefix string, flags taskFlags, events bool) error {
	result, err := p.server.Get(ctx, prefix)
	if err != nil {
		return err
	}
	var saved delivery
	if flags.out != "" {
		if _, err := p.prepareFiles(flags); err != nil {
			return err
		}
		saved = p.deliver(ctx, result.Task, flags.out)
	}
	if events {
		if err := p.printEvents(ctx, result); err != nil {
			return err
		}
	}
	if p.json {
		err = p.printResult(result)
	} else {
		err = p.describe(result)
	}
	if err != nil {
		return err
	}
	p.listFiles(p.stdout, result, saved, saveCommand(result.Task))
	if !p.json {
		p.listRequests(p.stdout, result)
	}
	return saved.err
}

func (p *program) describe(result task.Result) error {
	p.stdout.Overview(result)
	if result.Answer != "" {
		p.stdout.Lines([]string{"", p.stdout.Paint(screen.Strong, "Answer")})
	}
	err := p.stdout.Answer(result.Answer)
	p.stdout.Sources(result)
	return err
}

// printEvents prints the log as far as result reflects it.
func (p *program) printEvents(ctx context.Context, result task.Result) error {
	f := p.newFollower(result.Task, 0)
	f.progress = screen.NewProgress(screen.Output{Writer: p.stdout, Colour: p.stdout.Colour})
	err := p.server.Follow(ctx, result.Task, client.FollowOptions{UntilRest: true}, func(update task.Update) error {
		if _, err := f.take(*update.Event); err != nil || f.seen < result.Seq {
			return err
		}
		return errLookAgain
	})
	return unlessLookAgain(err)
}

func (p *program) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "cancel ID",
		Short:      "End a task's work, and keep what it has made",
		SuggestFor: []string{"kill", "abort"},
		Args:       arguments(1, 1),
		RunE: p.connected(func(ctx context.Context, args []string) error {
			if err := p.server.Cancel(ctx, args[0]); err != nil {
				return err
			}
			result, err := p.atRest(ctx, args[0])
			if err != nil {
				return err
			}
			return p.acknowledge(resultLine{Type: "result", Result: result}, "Task %s: %s.", result.Task, result.Status)
		}),
	}
}

// atRest waits for a task to act on a change.
func (p *program) atRest(ctx context.Context, id string) (task.Result, error) {
	result, err := p.server.Get(ctx, id)
	if err == nil {
		err = p.server.Follow(ctx, id, client.FollowOptions{After: result.Seq, UntilRest: true}, func(task.Update) error { return nil })
	}
	if err != nil {
		return result, err
	}
	return p.server.Get(ctx, id)
}

func (p *program) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "rm ID...",
		Short:      "Delete tasks, with their logs and files",
		SuggestFor: []string{"remove", "delete"},
		Args:       arguments(1, -1),
		RunE:       p.connected(p.remove),
	}
}

// remove finds every task first, so that one mistyped id deletes nothing.
func (p *program) remove(ctx context.Context, prefixes []string) error {
	var ids []string
	for _, prefix := range prefixes {
		result, err := p.server.Get(ctx, prefix)
		if err != nil {
			return err
		}
		if !slices.Contains(ids, result.Task) {
			ids = append(ids, result.Task)
		}
	}
	for _, id := range ids {
		if err := p.server.Remove(ctx, id); err != nil {
			return err
		}
		if err := p.acknowledge(map[string]any{"task": id, "removed": true}, "Removed task %s.", id); err != nil {
			return err
		}
	}
	return nil
}
