package cli

import (
	"context"

	"github.com/spf13/cobra"

	"halley/internal/task"
)

func (p *program) forkCommand() *cobra.Command {
	var flags taskFlags
	var turn int
	command := &cobra.Command{
		Use:   "fork ID [TEXT]",
		Short: "Start a new task from an answer of another",
		Long: `Starts a new task with the conversation and the files that a task had at one of
its answers. The fork inherits no approval, grant, shared folder or auto mode.

With TEXT it sends that to the fork and follows it. Otherwise it prints the
fork's id. A TEXT of - is read from standard input.`,
		Example: `  halley fork 4k2 "Now try it with last year's prices" --turn 1`,
		Args:    arguments(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case command.Flags().Changed("turn") && turn < 1:
				return misuse("Turns count from 1. `halley show ID` says how many a task has.")
			case len(args) == 2:
				return p.forkAndSend(command.Context(), args[0], turn, args[1], flags)
			case len(flags.files) > 0:
				return misuse("--file goes with a message. Add TEXT, or use `halley send` later.")
			}
			return p.forkAlone(command.Context(), args[0], turn, flags)
		},
	}
	command.Flags().IntVar(&turn, "turn", 0, "start from answer `N`, counted from 1 (default: the last)")
	flags.addFile(command)
	flags.addOut(command)
	flags.addDetach(command)
	return command
}

// fork returns the new task once it has come to rest.
func (p *program) fork(ctx context.Context, from string, turn int) (task.Result, error) {
	server, err := p.connectClient(ctx)
	if err != nil {
		return task.Result{}, err
	}
	id, err := server.Fork(ctx, from, turn)
	if err != nil {
		return task.Result{}, err
	}
	return p.atRest(ctx, id)
}

func (p *program) forkAlone(ctx context.Context, from string, turn int, flags taskFlags) error {
	if _, err := p.prepareFiles(flags); err != nil {
		return err
	}
	fork, err := p.fork(ctx, from, turn)
	if err != nil {
		return err
	}
	var saved delivery
	if flags.out != "" {
		saved = p.deliver(ctx, fork.Task, flags.out)
		p.listFiles(p.stderr, fork, saved, "")
	}
	if !p.json {
		p.stdout.Say("%s", fork.Task)
		p.stderr.Say("To go on from there: halley send %s TEXT", fork.Task)
	} else if err := p.printResult(fork); err != nil {
		return err
	}
	return saved.err
}

// forkAndSend checks the message first, so that a bad one leaves no fork behind.
func (p *program) forkAndSend(ctx context.Context, from string, turn int, argument string, flags taskFlags) error {
	text, err := p.words(argument)
	if err != nil {
		return err
	}
	if text == "" && len(flags.files) == 0 {
		return misuse("The message is empty. To fork without one, leave TEXT out.")
	}
	files, err := p.prepareFiles(flags)
	if err != nil {
		return err
	}
	fork, err := p.fork(ctx, from, turn)
	if err != nil {
		return err
	}
	if !p.json && !flags.detach {
		p.stderr.Say("Task %s", fork.Task)
	}
	ctx, stop := p.interruptible(ctx)
	defer stop()
	if err := withGrace(ctx, func(ctx context.Context) error {
		return p.server.Send(ctx, fork.Task, task.Message{Text: text, Files: files})
	}); err != nil {
		return err
	}
	return p.seeThrough(ctx, p.newFollower(fork.Task, fork.Seq), flags)
}
