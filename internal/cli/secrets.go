package cli

import "github.com/spf13/cobra"

func (p *program) secretCommands() []*cobra.Command { return nil }
