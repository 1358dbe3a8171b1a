package cli

import "github.com/spf13/cobra"

func (p *program) forkCommands() []*cobra.Command { return nil }
