package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"halley/internal/cli/screen"
)

// family makes a command that only gathers others. Left to itself, cobra would
// answer a mistyped one with help and status 0.
func family(parent *cobra.Command, members ...*cobra.Command) *cobra.Command {
	parent.AddCommand(members...)
	parent.Args = cobra.ArbitraryArgs
	parent.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return command.Help()
		}
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		return misuse("`%s` has no command %q. It has: %s.", command.CommandPath(), screen.Fit(screen.Line(args[0]), 60), strings.Join(names, ", "))
	}
	return parent
}
