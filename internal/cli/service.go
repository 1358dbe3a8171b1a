package cli

import "github.com/spf13/cobra"

func (p *program) serviceCommands() []*cobra.Command { return nil }
