package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
	"halley/internal/config"
	"halley/internal/router"
	"halley/internal/setup"
)

func (p *program) setupCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "setup [PART]...",
		Short: "Install what is missing: " + strings.Join(setup.Parts(), ", "),
		Long: `Installs the parts that are named. With none named it installs all that are
missing, but the local model only if there is no other, and on a terminal it
asks before each.

The parts are: ` + strings.Join(setup.Parts(), ", ") + ".",
		SuggestFor: []string{"install", "init"},
		ValidArgs:  setup.Parts(),
		RunE:       func(command *cobra.Command, parts []string) error { return p.setUp(command.Context(), parts, yes) },
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "install without asking")
	return command
}

// partReport is how setting up one part went.
type partReport struct {
	Part   string `json:"part"`
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
}

func (p *program) setUp(ctx context.Context, parts []string, yes bool) error {
	for _, part := range parts {
		if !slices.Contains(setup.Parts(), part) {
			return misuse("There is no part %q. %s", part, config.Suggest(part, setup.Parts()))
		}
	}
	if err := p.loadSettings(); err != nil {
		return err
	}
	named := len(parts) > 0
	if !named {
		parts = setup.Parts()
	}
	ctx, stop := p.interruptible(ctx)
	defer stop()
	var reports []partReport
	var ending error
	for _, part := range parts {
		report, err := p.setUpPart(ctx, part, named, yes || named || !p.canAsk())
		if err != nil {
			return err
		}
		if report.Error != "" {
			p.stderr.Say("halley: the %s is not ready: %s", part, report.Error)
			ending = exitFailed
		}
		if reports = append(reports, report); !p.json {
			p.stdout.Say("%s: %s", part, report.Status)
		}
	}
	if p.json {
		if err := p.printJSON(reports); err != nil {
			return err
		}
	}
	return ending
}

// setUpPart fails only if the whole command must end, so that one part that
// cannot be installed does not keep back the others.
func (p *program) setUpPart(ctx context.Context, part string, named, yes bool) (partReport, error) {
	_, missing := p.installer.missing(ctx, p.cfg, part)
	report := partReport{Part: part, Status: "ready"}
	if part == modelPart && !named {
		if needed, err := p.needsLocalModel(ctx); !needed {
			if missing {
				report.Status = "not needed"
			}
			return report, err
		}
	}
	var err error
	if missing {
		var accepted bool
		if accepted, err = p.offer(ctx, part, yes); !accepted {
			return partReport{Part: part, Status: "declined"}, err
		}
		report.Status = "installed"
	} else {
		// Nothing is missing either of a part that this machine cannot have, and
		// only installing says why.
		err = p.installer.install(ctx, p.cfg, part, p.stderr.Writer)
	}
	if err != nil {
		report.Status, report.Error = "failed", err.Error()
	}
	return report, ctx.Err()
}

func (p *program) needsLocalModel(ctx context.Context) (bool, error) {
	if err := p.connect(ctx); err != nil {
		return false, err
	}
	_, err := p.server.Models(ctx)
	if is[*router.NoModelError](err) {
		return true, nil
	}
	return false, err
}

func (p *program) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what works, and how to mend the rest",
		Args:  arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := p.loadSettings(); err != nil {
				// Every other check depends on the settings.
				return p.diagnose([]setup.Finding{{Name: "settings", Detail: err.Error()}}, exitUsage)
			}
			return p.diagnose(setup.Doctor(command.Context(), p.cfg), exitFailed)
		},
	}
}

// diagnose prints findings, and ends with ifFaulty unless all are well.
func (p *program) diagnose(findings []setup.Finding, ifFaulty exitStatus) error {
	if !p.json {
		p.stdout.Lines(findingLines(p.stdout, findings))
	} else if err := p.printJSON(findings); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(finding setup.Finding) bool { return !finding.OK }) {
		return ifFaulty
	}
	return nil
}

func findingLines(out screen.Output, findings []setup.Finding) []string {
	var rows [][]string
	for _, finding := range findings {
		mark := out.Paint(screen.Good, "✓")
		if !finding.OK {
			mark = out.Paint(screen.Bad, "✗")
		}
		name := fmt.Sprintf("%s %s", mark, screen.Line(finding.Name))
		for line := range strings.SplitSeq(strings.TrimSpace(screen.Clean(finding.Detail+"\n"+finding.Mend)), "\n") {
			rows = append(rows, []string{name, line})
			name = ""
		}
	}
	return screen.Columns(rows)
}
