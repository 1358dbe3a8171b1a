package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"halley/internal/capability/schedule"
	"halley/internal/client"
)

func (p *program) scheduleCommands() []*cobra.Command {
	schedules := family(&cobra.Command{Use: "schedule", Short: "Run a goal at set times, or when something changes", SuggestFor: []string{"cron", "watch"}},
		p.scheduleAddCommand(), p.scheduleListCommand(), p.scheduleShowCommand(), p.scheduleNextCommand(), p.schedulePauseCommand(),
		p.scheduleResumeCommand(), p.scheduleRunCommand(), p.scheduleRunsCommand(), p.scheduleRemoveCommand())
	hooks := family(&cobra.Command{Use: "hook", Short: "Send a waiting task its event", SuggestFor: []string{"webhook"}},
		p.hookShowCommand(), p.hookSendCommand())
	return []*cobra.Command{schedules, hooks}
}

func (p *program) schedulePauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause ID",
		Short: "Start no more runs until the schedule is resumed",
		Args:  arguments(1, 1),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			paused, err := server.PauseSchedule(ctx, args[0])
			if err != nil {
				return err
			}
			return p.acknowledge(paused, "Schedule %s is paused. `halley schedule resume %[1]s` goes on with it.", paused.ID)
		}),
	}
}

func (p *program) scheduleResumeCommand() *cobra.Command {
	var flags taskFlags
	var monthly *float64
	var command *cobra.Command
	command = &cobra.Command{
		Use:   "resume ID",
		Short: "Go on from the next slot, perhaps with another model or budget",
		Args:  arguments(1, 1),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			resumed, err := server.ResumeSchedule(ctx, args[0], schedule.Amendment{
				Model: flags.model, BudgetUSD: flags.budget, MonthlyBudgetUSD: monthly,
				NoMonthlyBudget: monthly == nil && command.Flags().Changed("monthly-budget"),
			})
			if err != nil {
				return err
			}
			p.sayWhen(resumed)
			if last := resumed.LastRun; last != nil && !last.Status.Ended() && (flags.model != "" || flags.budget != nil) {
				p.stderr.Say("The run that is open keeps its own model and budget. `halley resume %s` changes those.", last.Task)
			}
			if p.json {
				return p.printJSON(resumed)
			}
			return nil
		}),
	}
	flags.addModelAndBudget(command)
	addMonthlyBudget(command, &monthly)
	return command
}

func (p *program) scheduleRunCommand() *cobra.Command {
	var flags taskFlags
	var trial bool
	command := &cobra.Command{
		Use:   "run ID",
		Short: "Start a run now, and follow it",
		Long:  "Starts a run out of turn, and ends as `halley run` does. A watcher makes a check,\nand runs only if something has changed or this is a trial.",
		Args:  arguments(1, 1),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			if _, err := p.prepareFiles(flags); err != nil {
				return err
			}
			return p.runSchedule(ctx, server, args[0], trial, flags)
		}),
	}
	flags.addOut(command)
	flags.addDetach(command)
	command.Flags().BoolVar(&trial, "trial", false, "make each approval a grant for later runs")
	return command
}

func (p *program) runSchedule(ctx context.Context, server *client.Client, id string, trial bool, flags taskFlags) error {
	ctx, stop := p.interruptible(ctx)
	defer stop()
	var task string
	err := withGrace(ctx, func(ctx context.Context) (err error) {
		task, err = server.StartRun(ctx, id, trial)
		return err
	})
	switch {
	case err != nil:
		return err
	case task == "":
		return p.acknowledge(map[string]any{"changed": false}, "Nothing has changed, so no run was started.")
	case trial:
		p.stderr.Say("Trial run: task %s. What you approve in it, later runs may do without asking.", task)
	case !p.json && !flags.detach:
		p.stderr.Say("Task %s", task)
	}
	return p.seeThrough(ctx, p.newFollower(task, 0), flags)
}

func (p *program) scheduleRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "rm ID...",
		Short:      "Delete schedules with their files and grants, and cancel their open runs",
		SuggestFor: []string{"remove", "delete", "cancel"},
		Args:       arguments(1, -1),
		RunE:       p.withClient(p.removeSchedules),
	}
}

// removeSchedules finds every one first, so that one mistyped id deletes nothing.
func (p *program) removeSchedules(ctx context.Context, server *client.Client, prefixes []string) error {
	var ids []string
	for _, prefix := range prefixes {
		found, err := server.Schedule(ctx, prefix)
		if err != nil {
			return err
		}
		if !slices.Contains(ids, found.ID) {
			ids = append(ids, found.ID)
		}
	}
	for _, id := range ids {
		if err := server.RemoveSchedule(ctx, id); err != nil {
			return err
		}
		if err := p.acknowledge(map[string]any{"id": id, "removed": true}, "Removed schedule %s.", id); err != nil {
			return err
		}
	}
	return nil
}

// withClient is connected for work that needs the whole client.
func (p *program) withClient(work func(ctx context.Context, server *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		server, err := p.connectClient(command.Context())
		if err != nil {
			return err
		}
		return work(command.Context(), server, args)
	}
}
