package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
	"halley/internal/task"
)

func (p *program) consentCommands() []*cobra.Command {
	return []*cobra.Command{p.requestsCommand(), family(&cobra.Command{
		Use:        "grant",
		Short:      "List, give and revoke what tasks may do without asking",
		SuggestFor: []string{"grants", "revoke", "allow"},
	}, p.listGrantsCommand(), p.addGrantCommand(), p.revokeCommand())}
}

func (p *program) listGrantsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List grants, the oldest first",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			grants, err := server.Grants(command.Context())
			switch {
			case err != nil:
				return err
			case p.json:
				return p.printJSON(grants)
			case len(grants) == 0:
				p.stderr.Say("There are no grants.")
				return nil
			}
			rows := [][]string{{"ID", "FOR", "GIVEN", "GRANT"}}
			for _, grant := range grants {
				rows = append(rows, []string{screen.Line(grant.ID), reachOf(grant), screen.Minute(grant.Created), screen.Name(grant.Grant)})
			}
			// A table would cut a grant to the window, and so misstate it.
			p.stdout.Lines(screen.Columns(rows))
			return nil
		},
	}
}

func reachOf(grant task.Grant) string {
	switch {
	case grant.Task != "":
		return "task " + screen.Line(grant.Task)
	case grant.Schedule != "":
		return "schedule " + screen.Line(grant.Schedule)
	}
	return "all tasks"
}

func (p *program) addGrantCommand() *cobra.Command {
	var taskID string
	command := &cobra.Command{
		Use:   "add GRANT",
		Short: "Let tasks use a tool or write to a host without asking",
		Long: `Gives a grant, for all tasks until it is revoked or with --task for one.
GRANT is the name of a tool, or [METHOD[,METHOD] ]HOST[:PORT][/PREFIX].`,
		Example: `  halley grant add "POST api.example.com/v1/notes"
  halley grant add schedule_cron --task 4k2`,
		Args: arguments(1, -1),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			grant, err := server.Grant(command.Context(), strings.Join(args, " "), taskID)
			if err != nil {
				return err
			}
			return p.acknowledge(grant, "Granted %s for %s. To take it back: halley grant revoke %s", grant.Grant, reachOf(grant), grant.ID)
		},
	}
	command.Flags().Func("task", "give it to the task `ID` alone", nonEmpty(&taskID))
	return command
}

func (p *program) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID...",
		Aliases: []string{"rm"},
		Short:   "Take grants back, from the next action on",
		Args:    arguments(1, -1),
		RunE:    func(command *cobra.Command, args []string) error { return p.revoke(command.Context(), args) },
	}
}

// revoke goes on past a mistyped id, since a grant left standing is the worse fault.
func (p *program) revoke(ctx context.Context, ids []string) error {
	server, err := p.connectClient(ctx)
	if err != nil {
		return err
	}
	var failure error
	for _, id := range slices.Compact(ids) {
		err := server.Revoke(ctx, id)
		if err == nil {
			err = p.acknowledge(map[string]any{"grant": id, "revoked": true}, "Revoked grant %s.", id)
		}
		if err != nil {
			failure = p.explain(err)
		}
	}
	return failure
}
