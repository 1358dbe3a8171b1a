package cli

import (
	"context"

	"github.com/spf13/cobra"

	"halley/internal/event"
	"halley/internal/task"
)

func (p *program) resumeCommand() *cobra.Command {
	var flags taskFlags
	command := &cobra.Command{
		Use:   "resume ID",
		Short: "Continue a task, or follow one that is running",
		Long: `Continues a task that is paused, waiting, partly done or failed, and follows it.
For one that is done, it prints the answer again.`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return p.goOn(command.Context(), args[0], flags, func(ctx context.Context, id string, _ []task.Upload) error {
				return p.server.Resume(ctx, id, flags.change())
			})
		},
	}
	flags.addModelAndBudget(command)
	flags.addOut(command)
	flags.addDetach(command)
	return command
}

func (p *program) sendCommand() *cobra.Command {
	var flags taskFlags
	command := &cobra.Command{
		Use:   "send ID TEXT",
		Short: "Send a task a message, and follow it",
		Long: `Sends a message to a task, running or not, and follows the task.
A TEXT of - is read from standard input.`,
		Args: arguments(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			text, err := p.words(args[1])
			if err != nil {
				return err
			}
			if text == "" && len(flags.files) == 0 {
				return misuse("The message is empty. To go on without one, use `halley resume`.")
			}
			return p.goOn(command.Context(), args[0], flags, func(ctx context.Context, id string, files []task.Upload) error {
				return p.server.Send(ctx, id, task.Message{Text: text, Files: files, Change: flags.change()})
			})
		},
	}
	flags.addFile(command)
	flags.addModelAndBudget(command)
	flags.addOut(command)
	flags.addDetach(command)
	return command
}

func (f *taskFlags) change() event.TaskResumed {
	return event.TaskResumed{Model: f.model, BudgetUSD: f.budget}
}

// goOn makes a change that sets a task to work again, and follows it from there.
func (p *program) goOn(ctx context.Context, prefix string, flags taskFlags, change func(ctx context.Context, id string, files []task.Upload) error) error {
	files, err := p.prepareFiles(flags)
	if err != nil {
		return err
	}
	ctx, stop := p.interruptible(ctx)
	defer stop()
	if err := p.connect(ctx); err != nil {
		return err
	}
	before, err := p.server.Get(ctx, prefix)
	if err != nil {
		return err
	}
	if err := withGrace(ctx, func(ctx context.Context) error { return change(ctx, before.Task, files) }); err != nil {
		return err
	}
	return p.seeThrough(ctx, p.newFollower(before.Task, before.Seq), flags)
}
