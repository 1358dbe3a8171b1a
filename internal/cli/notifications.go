package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
	"halley/internal/config"
	"halley/internal/notify"
)

func (p *program) notifyCommands() []*cobra.Command {
	return []*cobra.Command{family(&cobra.Command{
		Use:        "notify",
		Short:      "See, retry and test notifications by mail, ntfy and webhook",
		SuggestFor: []string{"notifications", "notification", "outbox"},
	}, p.listNotificationsCommand(), p.retryNotificationCommand(), p.testNotificationsCommand())}
}

func (p *program) listNotificationsCommand() *cobra.Command {
	var filter notify.Filter
	command := &cobra.Command{
		Use:   "list [TASK]",
		Short: "List notifications, the newest first",
		Args:  arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			statuses := []string{string(notify.Pending), string(notify.Sent), string(notify.Failed), string(notify.Withdrawn)}
			if status := string(filter.Status); status != "" && !slices.Contains(statuses, status) {
				return misuse("%.40q is not a status. %s", status, config.Suggest(status, statuses))
			}
			if filter.Limit < 1 {
				return misuse("--limit must be at least 1.")
			}
			if len(args) == 1 {
				filter.Task = args[0]
			}
			return p.listNotifications(command.Context(), filter)
		},
	}
	command.Flags().StringVar((*string)(&filter.Status), "status", "", "list only those with `STATUS`: pending, sent, failed or withdrawn")
	command.Flags().IntVarP(&filter.Limit, "limit", "n", 50, "list at most `N` notifications")
	return command
}

func (p *program) listNotifications(ctx context.Context, filter notify.Filter) error {
	server, err := p.connectClient(ctx)
	if err != nil {
		return err
	}
	deliveries, err := server.Notifications(ctx, filter)
	switch {
	case err != nil:
		return err
	case p.json:
		return p.printJSON(deliveries)
	case len(deliveries) == 0:
		p.stderr.Say("There are no such notifications. `halley run --to DESTINATION` asks for them.")
		return nil
	}
	rows := [][]string{{"ID", "STATUS", "TRIES", "CREATED", "TASK", "TO", "TITLE"}}
	var details []string
	for _, d := range deliveries {
		rows = append(rows, []string{
			screen.Line(d.ID), screen.Line(string(d.Status)), strconv.Itoa(d.Attempts), d.Created.Local().Format("2006-01-02 15:04"),
			screen.Line(d.Task), screen.Line(d.To), screen.Fit(screen.Line(d.Title), goalColumns),
		})
		if d.Detail != "" {
			details = append(details, screen.Line(fmt.Sprintf("%s: %s %s", d.ID, d.Detail, nextForDelivery(d))))
		}
	}
	p.stdout.Table(rows)
	if len(details) > 0 {
		p.stdout.Lines(append([]string{""}, details...))
	}
	return nil
}

func nextForDelivery(delivery notify.Delivery) string {
	switch delivery.Status {
	case notify.Pending:
		return "The next try is at " + delivery.Next.Local().Format("2006-01-02 15:04:05") + "."
	case notify.Failed:
		return "`halley notify retry " + delivery.ID + "` tries again."
	}
	return ""
}

func (p *program) retryNotificationCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "retry [ID]",
		Short: "Try a delivery again now, without running its task again",
		Args:  arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if all == (len(args) == 1) {
				return misuse("Give either a notification's id, as `halley notify list` shows it, or --all.")
			}
			ctx := command.Context()
			server, err := p.connectClient(ctx)
			if err != nil {
				return err
			}
			if all {
				deliveries, err := server.RetryNotifications(ctx)
				if err != nil {
					return err
				}
				return p.acknowledge(deliveries, "Deliveries being tried again: %d. `halley notify list` shows how they go.", len(deliveries))
			}
			delivery, err := server.RetryNotification(ctx, args[0])
			if err != nil {
				return err
			}
			return p.acknowledge(delivery, "It is being tried again. `halley notify list` shows how that goes.")
		},
	}
	command.Flags().BoolVar(&all, "all", false, "try every delivery that has failed, or waits for its next try")
	return command
}

func (p *program) testNotificationsCommand() *cobra.Command {
	var flagged []string
	command := &cobra.Command{
		Use:   "test [DESTINATION]...",
		Short: "Send a test message, and say how that went",
		Long: `Sends a test message at once. A destination is a mail address, ntfy:TOPIC, a
webhook's URL, or a name from config.toml. Without any, it tries all that
config.toml has.`,
		RunE: func(command *cobra.Command, args []string) error {
			return p.testNotifications(command.Context(), slices.Concat(args, flagged))
		},
	}
	command.Flags().StringArrayVar(&flagged, "to", nil, "send to `DESTINATION`; may be repeated")
	return command
}

func (p *program) testNotifications(ctx context.Context, to []string) error {
	server, err := p.connectClient(ctx)
	if err != nil {
		return err
	}
	probes, err := server.TestNotifications(ctx, to)
	if err != nil {
		return err
	}
	var outcome error
	var lines []string
	for _, probe := range probes {
		said := "sent"
		if !probe.Sent {
			said, outcome = "not sent. "+probe.Error, exitFailed
		}
		lines = append(lines, screen.Line(probe.To+": "+said))
	}
	if !p.json {
		p.stdout.Lines(lines)
	} else if err := p.printJSON(probes); err != nil {
		return err
	}
	return outcome
}
