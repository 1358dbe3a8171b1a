package cli

import "github.com/spf13/cobra"

func (p *program) scheduleCommands() []*cobra.Command { return nil }
