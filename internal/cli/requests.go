package cli

import (
	"github.com/spf13/cobra"

	"halley/internal/api"
	"halley/internal/event"
)

func (p *program) approveCommand() *cobra.Command {
	return p.settleCommand("approve REQUEST [TEXT]", "Approve a request, and let its task go on", event.Approved, 1)
}

func (p *program) denyCommand() *cobra.Command {
	return p.settleCommand("deny REQUEST [TEXT]", "Deny a request, with a reason if you like", event.Denied, 1)
}

func (p *program) answerCommand() *cobra.Command {
	return p.settleCommand("answer REQUEST TEXT", "Answer a task's question", event.Answered, 2)
}

func (p *program) settleCommand(use, short string, decision event.Decision, leastArguments int) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  arguments(leastArguments, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var text string
			if len(args) == 2 {
				if text, err = p.words(args[1]); err != nil {
					return err
				}
			}
			if err := p.connect(command.Context()); err != nil {
				return err
			}
			id, err := p.server.Settle(command.Context(), args[0], decision, text)
			if err != nil {
				return err
			}
			return p.acknowledge(api.SettledRequest{Task: id}, "The request is %s. `halley resume %s` follows the task.", decision, id)
		},
	}
}
