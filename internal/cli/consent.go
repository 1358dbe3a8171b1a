package cli

import "github.com/spf13/cobra"

func (p *program) consentCommands() []*cobra.Command { return nil }
