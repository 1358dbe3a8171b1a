package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"halley/internal/capability/schedule"
	"halley/internal/cli/screen"
	"halley/internal/client"
	"halley/internal/notify"
)

const defaultRunLimit = 20

// slotText writes a time in a schedule's zone.
func slotText(t time.Time, zoneName string) string {
	if t.IsZero() {
		return "-"
	}
	if zone, err := schedule.ParseZone(zoneName); err == nil {
		t = t.In(zone)
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}

func (p *program) scheduleListCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "list",
		Short:      "List schedules, the newest first",
		SuggestFor: []string{"ls"},
		Args:       arguments(0, 0),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, _ []string) error {
			schedules, err := server.Schedules(ctx)
			if err != nil {
				return err
			}
			if p.json {
				return p.printJSON(schedules)
			}
			p.listSchedules(schedules)
			return nil
		}),
	}
}

func (p *program) listSchedules(schedules []schedule.Schedule) {
	if len(schedules) == 0 {
		p.stderr.Say(`There are no schedules. Add one: halley schedule add --cron "0 9 * * MON" "GOAL"`)
		return
	}
	rows, warning := [][]string{{"ID", "STATE", "WHEN", "NEXT", "LAST RUN", "GOAL"}}, ""
	for _, s := range schedules {
		last := "-"
		if s.Fault != "" {
			last = "check failed"
		} else if s.LastRun != nil {
			last = string(s.LastRun.Status)
		}
		rows = append(rows, []string{
			s.ID, string(s.State), screen.Line(cmp.Or(s.Cron, "once")), slotText(s.Next, s.Zone), last, screen.Fit(screen.Line(s.Goal), goalColumns),
		})
		warning = cmp.Or(warning, s.Warning)
	}
	p.stdout.Table(rows)
	if warning != "" {
		p.stderr.Say("%s", warning)
	}
}

func (p *program) scheduleShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show a schedule: its times, options, grants and last run",
		Args:  arguments(1, 1),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			found, err := server.Schedule(ctx, args[0])
			if err != nil {
				return err
			}
			if p.json {
				return p.printJSON(found)
			}
			p.stdout.Lines(screen.Columns(scheduleFacts(found)))
			p.stdout.Say("\n%s", found.Goal)
			if found.Warning != "" {
				p.stderr.Say("%s", found.Warning)
			}
			return nil
		}),
	}
}

func scheduleFacts(s schedule.Schedule) (rows [][]string) {
	fact := func(name, value string) {
		if value != "" && value != "-" {
			rows = append(rows, []string{name, screen.Line(value)})
		}
	}
	budget := screen.Dollars(s.Options.BudgetUSD) + " a run"
	if s.MonthlyBudgetUSD != nil {
		budget += ", " + screen.Dollars(*s.MonthlyBudgetUSD) + " a month"
	}
	fact("Schedule", s.ID+", "+string(s.State))
	fact("When", s.When())
	fact("Next", slotText(s.Next, s.Zone))
	fact("Watches", cmp.Or(s.Watch, s.WatchCommand))
	fact("Checked", slotText(s.Checked, s.Zone))
	fact("Check failed", s.Fault)
	fact("Budget", budget)
	fact("Model", s.Options.Model)
	fact("Mode", string(s.Options.Mode))
	fact("On request", string(s.Options.OnRequest))
	fact("Repository", s.Options.Repo)
	for _, share := range s.Options.Shares {
		fact("Shares", share.Path)
	}
	if s.Files > 0 {
		fact("Files", strconv.Itoa(s.Files))
	}
	fact("Grants", strings.Join(s.Grants, "; "))
	fact("To", strings.Join(s.Options.To, ", "))
	fact("Outputs", s.Out)
	fact("Added by task", s.Parent)
	if run := s.LastRun; run != nil {
		fact("Last run", fmt.Sprintf("%s %s, %s. %s", run.Task, run.Status, slotText(run.Started, s.Zone), runNote(*run)))
		fact("Delivery", deliveryNote(*run))
	}
	return rows
}

func (p *program) scheduleRunsCommand() *cobra.Command {
	var limit int
	command := &cobra.Command{
		Use:        "runs ID",
		Short:      "List a schedule's runs and their deliveries, the newest first",
		SuggestFor: []string{"history", "log"},
		Args:       arguments(1, 1),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			if limit < 1 {
				return misuse("--limit must be at least 1.")
			}
			found, err := server.Schedule(ctx, args[0])
			if err != nil {
				return err
			}
			runs, err := server.Runs(ctx, found.ID, limit)
			if err != nil {
				return err
			}
			if p.json {
				return p.printJSON(runs)
			}
			p.listRuns(found, runs)
			return nil
		}),
	}
	command.Flags().IntVarP(&limit, "limit", "n", defaultRunLimit, "list at most `N` runs")
	return command
}

func (p *program) listRuns(of schedule.Schedule, runs []schedule.Run) {
	if len(runs) == 0 {
		p.stderr.Say("Schedule %s has had no run yet.", of.ID)
		return
	}
	rows := [][]string{{"RUN", "DUE", "TASK", "STATUS", "COST", "DELIVERY", "NOTE"}}
	for _, run := range runs {
		rows = append(rows, []string{
			strconv.FormatInt(run.Number, 10), slotText(run.Due, of.Zone), cmp.Or(run.Task, "-"), string(run.Status),
			screen.Dollars(run.CostUSD), deliveryNote(run), screen.Line(runNote(run)),
		})
	}
	p.stdout.Table(rows)
}

func runNote(run schedule.Run) string {
	var notes []string
	if run.Cause != schedule.OnTime {
		notes = append(notes, string(run.Cause))
	}
	if run.Late {
		notes = append(notes, "late")
	}
	if run.Missed > 0 {
		notes = append(notes, fmt.Sprintf("%d missed", run.Missed))
	}
	if run.Reason != "" {
		notes = append(notes, run.Reason)
	}
	return strings.Join(notes, "; ")
}

// deliveryNote gives the status that most needs the user's attention.
func deliveryNote(run schedule.Run) string {
	for _, status := range []notify.Status{notify.Failed, notify.Pending, notify.Sent} {
		if slices.ContainsFunc(run.Deliveries, func(d notify.Delivery) bool { return d.Status == status }) {
			return string(status)
		}
	}
	return "-"
}
