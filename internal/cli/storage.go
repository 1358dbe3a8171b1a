package cli

import "github.com/spf13/cobra"

func (p *program) storageCommands() []*cobra.Command { return nil }
