package cli

import "github.com/spf13/cobra"

func (p *program) trafficCommands() []*cobra.Command { return nil }
