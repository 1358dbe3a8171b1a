package cli

import "github.com/spf13/cobra"

func (p *program) notifyCommands() []*cobra.Command { return nil }
