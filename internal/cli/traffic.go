package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
	"halley/internal/egress"
)

func (p *program) trafficCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:        "traffic ID",
		Short:      "List a task's requests to the network",
		SuggestFor: []string{"network", "egress"},
		Args:       arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			traffic, err := server.Traffic(command.Context(), args[0])
			switch {
			case err != nil:
				return err
			case p.json:
				return p.printJSON(traffic)
			case len(traffic) == 0:
				p.stderr.Say("The task has made no requests.")
				return nil
			case traffic[0].Seq > 1:
				p.stderr.Say("The first %d requests are no longer kept.", traffic[0].Seq-1)
			}
			p.stdout.Lines(trafficLines(traffic))
			return nil
		},
	}}
}

// trafficLines cuts no URL, since its end is where data would leave.
func trafficLines(traffic []egress.Exchange) []string {
	rows := [][]string{{"TIME", "RESULT", "METHOD", "URL"}}
	for _, e := range traffic {
		result, address := string(e.Outcome), e.URL
		if e.Status != 0 {
			result = strconv.Itoa(e.Status)
		}
		if len(e.Secrets) > 0 {
			address += " (with " + strings.Join(e.Secrets, ", ") + ")"
		}
		if e.Detail != "" {
			address += " (" + e.Detail + ")"
		}
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), result, screen.Line(e.Method), screen.Line(address)})
	}
	return screen.Columns(rows)
}
