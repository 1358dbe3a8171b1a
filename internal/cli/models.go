package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/router"
)

func (p *program) modelsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "models",
		Short: "List the models that can be used, and the roles that they fill",
		Args:  arguments(0, 0),
		RunE: p.connected(func(ctx context.Context, _ []string) error {
			listing, err := p.server.Models(ctx)
			if err != nil {
				return err
			}
			for _, warning := range listing.Warnings {
				p.stderr.Say("Warning: %s", warning)
			}
			if p.json {
				return p.printJSON(listing)
			}
			p.stdout.Table(modelRows(listing.Models))
			p.stdout.Say("")
			p.stdout.Table(roleRows(listing))
			return nil
		}),
	}
}

func modelRows(models []llm.Model) [][]string {
	rows := [][]string{{"MODEL", "CONTEXT", "$/M IN", "$/M OUT", "NOTES"}}
	for _, model := range models {
		var notes []string
		note := func(holds bool, text string) {
			if holds {
				notes = append(notes, text)
			}
		}
		note(model.Local, "local")
		note(model.Small, "small")
		note(model.Vision, "vision")
		note(model.Reasoning, "reasoning")
		note(model.Prices.Estimated, "price estimated")
		rows = append(rows, []string{
			screen.Line(model.Name()), strconv.Itoa(model.Context),
			fmt.Sprintf("%.4g", model.Prices.Input), fmt.Sprintf("%.4g", model.Prices.Output), strings.Join(notes, ", "),
		})
	}
	return rows
}

func roleRows(listing router.Listing) [][]string {
	rows := [][]string{{"ROLE", "MODELS, IN ORDER OF FALLBACK"}}
	for _, role := range config.RoleNames() {
		if chain := listing.Roles[role]; len(chain) > 0 {
			rows = append(rows, []string{role, screen.Line(strings.Join(chain, ", "))})
		}
	}
	return rows
}

// orchestrator names the model that a new task begins with.
func (p *program) orchestrator(ctx context.Context) (string, error) {
	listing, err := p.server.Models(ctx)
	if chain := listing.Roles["orchestrator"]; len(chain) > 0 {
		return chain[0], nil
	}
	return "", err
}
