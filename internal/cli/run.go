package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"halley/internal/cli/transfer"
	"halley/internal/router"
	"halley/internal/task"
)

// replyGrace is how long a change that is on its way outlives Ctrl-C. Cut off at
// once, it could leave a task running that the user was never told of.
const replyGrace = 2 * time.Second

func (p *program) runCommand() *cobra.Command {
	var flags taskFlags
	command := &cobra.Command{
		Use:   "run GOAL",
		Short: "Run a task",
		Long: `Runs a task and follows it. A GOAL of - is read from standard input.

Files go to /workspace/inputs, and /workspace/outputs is copied to --out.
Ctrl-C pauses the task, and "halley resume" continues it.`,
		Example: `  halley run "Write a short report with a chart" --file sales.csv --out .
  halley run - --json < goal.txt`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error { return p.run(command.Context(), args[0], flags) },
	}
	flags.addCreation(command)
	flags.addTerms(command)
	flags.addDetach(command)
	return command
}

func (p *program) run(ctx context.Context, argument string, flags taskFlags) error {
	goal, err := p.words(argument)
	if err != nil {
		return err
	}
	if goal == "" {
		return misuse("The goal is empty. Say what outcome you want: halley run \"GOAL\"")
	}
	if flags.onRequest != "" {
		p.keyboard = nil
	}
	spec := flags.spec(goal)
	if spec.Schema, err = readSchema(flags.schema); err != nil {
		return err
	}
	if spec.Files, err = p.prepareFiles(flags); err != nil {
		return err
	}

	ctx, stop := p.interruptible(ctx)
	defer stop()
	if err := p.offerTools(ctx, flags.yes); err != nil {
		return err
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	id, err := p.create(ctx, spec, flags.yes)
	if err != nil {
		return err
	}
	if !p.json && !flags.detach {
		p.stderr.Say("Task %s", id)
	}
	return p.seeThrough(ctx, p.newFollower(id, 0), flags)
}

func (f *taskFlags) spec(goal string) task.Spec {
	return task.Spec{
		Goal: goal, Model: f.model, BudgetUSD: f.budget, Mode: f.mode, Allow: f.allow, Timeout: f.timeout,
		OnRequest: f.onRequest, To: f.to, Shares: f.shares, Repo: f.repo,
	}
}

// prepareFiles checks the settings, --file and --out before anything starts.
func (p *program) prepareFiles(flags taskFlags) ([]task.Upload, error) {
	if flags.detach && flags.out != "" {
		return nil, misuse("--detach returns before there is anything for --out. Leave it out, and later use `halley resume ID --out DIR`.")
	}
	if err := p.loadSettings(); err != nil {
		return nil, err
	}
	inputs, err := transfer.Gather(flags.files, p.cfg.Home)
	if err != nil {
		return nil, err
	}
	for _, sentence := range inputs.LeftOut {
		p.stderr.Say("%s", sentence)
	}
	if flags.out != "" {
		err = transfer.PrepareFolder(flags.out)
	}
	return inputs.Uploads, err
}

// create starts a task, and first offers the local model if there is no other.
func (p *program) create(ctx context.Context, spec task.Spec, yes bool) (id string, err error) {
	create := func(ctx context.Context) (err error) {
		id, err = p.server.Create(ctx, spec)
		return err
	}
	if err = withGrace(ctx, create); is[*router.NoModelError](err) {
		if err = p.offerModel(ctx, err, yes); err == nil {
			err = withGrace(ctx, create)
		}
	}
	return id, err
}

// withGrace makes a change with a context that ends replyGrace after ctx does.
func withGrace(ctx context.Context, change func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(replyGrace, cancel) })()
	return change(lasting)
}
