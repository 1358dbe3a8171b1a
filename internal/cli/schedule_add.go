package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"halley/internal/api"
	"halley/internal/capability/schedule"
)

const maxSlotsListed = 10000

// scheduleFlags are those of `schedule add`.
type scheduleFlags struct {
	taskFlags
	cron, at, zone      string
	watch, watchCommand string
	monthly             *float64
	trial               bool
}

func (f *scheduleFlags) addCron(command *cobra.Command) {
	command.Flags().Func("cron", `repeat by the cron expression `+"`EXPR`"+`, such as "0 9 * * MON"`, nonEmpty(&f.cron))
	command.Flags().Func("zone", "read times in `ZONE`, such as Europe/Berlin; the default is this machine's", nonEmpty(&f.zone))
}

// addMonthlyBudget leaves target nil for "off".
func addMonthlyBudget(command *cobra.Command, target **float64) {
	command.Flags().Func("monthly-budget", "spend at most `USD` dollars on all runs in a calendar month; off sets no limit", func(text string) error {
		if *target = nil; strings.EqualFold(strings.TrimSpace(text), "off") {
			return nil
		}
		usd, err := parseDollars(text)
		if err != nil {
			return fmt.Errorf("%w, or off", err)
		}
		*target = &usd
		return nil
	})
}

// quotedCron names the cause when the shell has split an expression.
func (f *scheduleFlags) quotedCron(count int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if _, err := schedule.ParseCron(f.cron, time.UTC); err != nil && f.cron != "" && len(args) > count {
			return misuse(`Put the cron expression in quotes, as in --cron "0 9 * * MON".`)
		}
		return arguments(count, count)(command, args)
	}
}

func (p *program) scheduleAddCommand() *cobra.Command {
	var flags scheduleFlags
	command := &cobra.Command{
		Use:   "add GOAL",
		Short: "Add a schedule or a watcher",
		Long: `Adds a schedule and prints its id. A GOAL of - is read from standard input.

Each run is a task with the options given here. It gets the files as they are
now, the folder kept/ as the run before left it, and the last answer. --allow
gives the schedule a grant, and a trial run collects grants as you approve.`,
		Example: `  halley schedule add --cron "0 9 * * MON" --zone Europe/Berlin --to me@example.com "Report last week's sales"
  halley schedule add --at "2027-03-01 09:00" "Check whether the permit has been granted"
  halley schedule add --cron @hourly --watch https://example.com/prices "Say what has become cheaper"`,
		SuggestFor: []string{"create", "new"},
		Args:       flags.quotedCron(1),
		RunE: func(command *cobra.Command, args []string) error {
			return p.addSchedule(command.Context(), args[0], flags, !command.Flags().Changed("trial"))
		},
	}
	flags.addCron(command)
	command.Flags().Func("at", `run once, at `+"`TIME`"+`, such as "2027-03-01 09:00"`, nonEmpty(&flags.at))
	command.Flags().Func("watch", "run only when the page at `URL` has changed", nonEmpty(&flags.watch))
	command.Flags().Func("watch-command", "run only when the output of `COMMAND` has changed", nonEmpty(&flags.watchCommand))
	addMonthlyBudget(command, &flags.monthly)
	command.Flags().BoolVar(&flags.trial, "trial", false, "run once now, and make each approval a grant for later runs")
	command.Flags().FuncP("out", "o", "copy each run's outputs into a new folder in `DIR`", nonEmpty(&flags.out))
	flags.addOptions(command)
	return command
}

func (p *program) addSchedule(ctx context.Context, argument string, flags scheduleFlags, offerTrial bool) error {
	if (flags.cron == "") == (flags.at == "") {
		return misuse(`Say when, with either --cron to repeat, such as --cron "0 9 * * MON", or --at to run once.`)
	}
	zone, err := schedule.ParseZone(flags.zone)
	if err != nil {
		return err
	}
	goal, err := p.words(argument)
	if err != nil {
		return err
	}
	spec := flags.spec(goal)
	if spec.Schema, err = readSchema(flags.schema); err != nil {
		return err
	}
	files, err := p.prepareFiles(flags.taskFlags)
	if err != nil {
		return err
	}
	body := api.NewSchedule{NewTask: api.NewTaskOf(spec), Cron: flags.cron, At: flags.at, Zone: zone.String(), Watch: flags.watch, WatchCommand: flags.watchCommand}
	body.MonthlyBudgetUSD = flags.monthly
	if flags.out != "" {
		if body.Out, err = filepath.Abs(flags.out); err != nil {
			return err
		}
	}
	server, err := p.connectClient(ctx)
	if err != nil {
		return err
	}
	added, err := server.AddSchedule(ctx, body, files)
	if err != nil {
		return err
	}
	if err := p.announceSchedule(added); err != nil {
		return err
	}
	if offerTrial && p.canAsk() && added.Cron != "" && added.Fault == "" {
		flags.trial, err = p.keyboard.Confirm(ctx, "Run it once now, so that later runs may do what you approve?", false)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if !flags.trial {
		return nil
	}
	return p.runSchedule(ctx, server, added.ID, true, taskFlags{})
}

func (p *program) announceSchedule(added schedule.Schedule) error {
	if !p.json {
		p.stdout.Say("%s", added.ID)
	}
	p.sayWhen(added)
	if added.Fault != "" {
		p.stderr.Say("The first check failed, and Halley will keep trying: %s", added.Fault)
	}
	if len(added.Options.To)+len(p.cfg.Notify.To) == 0 && added.Out == "" && !p.json {
		p.stderr.Say("It has no --to, so results and requests show only in `halley schedule runs %s`.", added.ID)
	}
	if p.json {
		return p.printJSON(added)
	}
	return nil
}

// sayWhen follows whatever sets a schedule's timer.
func (p *program) sayWhen(set schedule.Schedule) {
	switch {
	case p.json:
	case set.Watches():
		p.stderr.Say("Schedule %s makes its next check on %s.", set.ID, slotText(set.Next, set.Zone))
	default:
		p.stderr.Say("Schedule %s runs next on %s.", set.ID, slotText(set.Next, set.Zone))
	}
	if set.Warning != "" {
		p.stderr.Say("%s", set.Warning)
	}
}

func (p *program) scheduleNextCommand() *cobra.Command {
	var flags scheduleFlags
	var from string
	var count int
	command := &cobra.Command{
		Use:     "next",
		Short:   "Print the next times of a cron expression",
		Example: `  halley schedule next --cron "30 2 * * *" --zone America/New_York --count 3`,
		Args:    flags.quotedCron(0),
		RunE:    func(*cobra.Command, []string) error { return p.printSlots(flags, from, count) },
	}
	flags.addCron(command)
	command.Flags().Func("from", "begin after `TIME` and not now", nonEmpty(&from))
	command.Flags().IntVarP(&count, "count", "n", 5, "print `N` times")
	return command
}

func (p *program) printSlots(flags scheduleFlags, from string, count int) error {
	if flags.cron == "" {
		return misuse(`--cron is missing. Give an expression, such as --cron "0 9 * * MON".`)
	}
	if count < 1 || count > maxSlotsListed {
		return misuse("--count must be from 1 to %d.", maxSlotsListed)
	}
	zone, err := schedule.ParseZone(flags.zone)
	if err != nil {
		return err
	}
	cron, err := schedule.ParseCron(flags.cron, zone)
	after := time.Now()
	if err == nil && from != "" {
		after, err = schedule.ParseTime(from, zone)
	}
	if err != nil {
		return err
	}
	slots := []string{}
	for after = cron.Next(after); !after.IsZero() && len(slots) < count; after = cron.Next(after) {
		slots = append(slots, after.Format(time.RFC3339))
	}
	if p.json {
		return p.printJSON(slots)
	}
	p.stdout.Lines(slots)
	return nil
}
