package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"halley/internal/cli/screen"
	"halley/internal/vault"
)

func (p *program) secretCommands() []*cobra.Command {
	return []*cobra.Command{family(&cobra.Command{
		Use:        "secret",
		Short:      "Keep credentials that tasks can use and never see",
		SuggestFor: []string{"secrets", "vault"},
	}, p.setSecretCommand(), p.listSecretsCommand(), p.removeSecretCommand(), p.resetVaultCommand())}
}

func (p *program) setSecretCommand() *cobra.Command {
	var secret vault.Secret
	command := &cobra.Command{
		Use:   "set NAME --host HOST[:PORT]",
		Short: "Store or replace a secret, from standard input",
		Long: `Stores a credential, which Halley adds to requests for its host and no other.
The value comes from standard input, and is hidden on a terminal.

To renew a secret, give only its name: it keeps its host and its other settings.`,
		Example: `  gh auth token | halley secret set github --host github.com --variable GH_TOKEN
  halley secret set weather --host api.example.com --header 'X-Api-Key: {}'`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return misuse("The value comes from standard input, since an argument stays in the shell's history. Usage: halley secret %s", command.Use)
			}
			return arguments(1, 1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			secret.Name = args[0]
			return p.setSecret(command.Context(), secret, command.Flags().Changed("ask-reads"))
		},
	}
	command.Flags().Func("host", "send it to `HOST[:PORT]` alone", nonEmpty(&secret.Host))
	command.Flags().Func("header", "send it in `HEADER`, with {} for the value (default: Bearer, and Basic for git)", nonEmpty(&secret.Header))
	command.Flags().Func("variable", "give commands a placeholder in `VARIABLE`, for programs that insist on one", nonEmpty(&secret.Variable))
	command.Flags().BoolVar(&secret.AskReads, "ask-reads", false, "ask before reads at that host too")
	return command
}

func (p *program) setSecret(ctx context.Context, secret vault.Secret, askReadsGiven bool) error {
	server, err := p.connectClient(ctx)
	if err != nil {
		return err
	}
	var kept []vault.Secret
	find := func() (_ vault.Secret, err error) {
		kept, err = server.Secrets(ctx)
		if i := slices.IndexFunc(kept, func(s vault.Secret) bool { return s.Name == secret.Name }); i >= 0 {
			return kept[i], nil
		}
		return vault.Secret{}, err
	}
	before, err := find()
	if err != nil {
		return err
	}
	if secret, err = renewed(before, secret, askReadsGiven); err != nil {
		return err
	}
	value, err := p.secretValue(ctx, secret.Host)
	if err != nil {
		return err
	}
	if err := server.SetSecret(ctx, secret, value); err != nil {
		return err
	}
	if secret, err = find(); err != nil {
		return err
	}
	reads := "Tasks can read there with it unasked, and writes need your consent."
	if secret.AskReads {
		reads = "Reads and writes there need your consent."
	}
	err = p.acknowledge(secret, "Stored %s for %s. %s", secret.Name, secret.Host, reads)
	for _, other := range kept {
		if secret.Displaces(other) {
			p.stderr.Say("The secret %s has the same host and header, so it is no longer sent. To delete it: halley secret rm %[1]s", other.Name)
		}
	}
	if vault.MayGarble(value) {
		p.stderr.Say("Warning: the value, or its password, is short or like a word. Wherever it occurs, even by chance in a download "+
			"from another host, tasks get [secret %s] in its place. A long random value avoids that.", secret.Name)
	}
	return err
}

// renewed keeps what was not given again, so that a new value for a host never
// drops a precaution in passing.
func renewed(before, given vault.Secret, askReadsGiven bool) (vault.Secret, error) {
	if given.Host = cmp.Or(given.Host, before.Host); given.Host == "" {
		return given, misuse("--host is missing. Name the one host that gets the secret, such as --host api.github.com.")
	}
	given, err := given.Checked()
	if err == nil && given.Host == before.Host {
		given.Header, given.Variable = cmp.Or(given.Header, before.Header), cmp.Or(given.Variable, before.Variable)
		if !askReadsGiven {
			given.AskReads = before.AskReads
		}
	}
	return given, err
}

// secretValue reads a credential from standard input, unseen on a terminal.
func (p *program) secretValue(ctx context.Context, host string) (string, error) {
	if keys := p.keyboardOfStdin(); keys != nil {
		value, err := keys.Hidden(ctx, secretPrompt(host))
		if errors.Is(err, io.EOF) {
			return "", misuse("No value was given, so nothing was stored.")
		}
		return value, err
	}
	// The vault has the last word on the length, once white space is gone.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(p.stdin, unicode.BOMOverride(transform.Nop)), 2*vault.MaxValue))
	if err != nil {
		return "", misuse("Standard input cannot be read: %v.", err)
	}
	return vault.CheckedValue(string(text))
}

func secretPrompt(host string) string { return "Value for " + screen.Line(host) + " (hidden): " }

func (p *program) listSecretsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List secrets, without their values",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			secrets, err := server.Secrets(command.Context())
			switch {
			case err != nil:
				return err
			case p.json:
				return p.printJSON(secrets)
			case len(secrets) == 0:
				p.stderr.Say("There are no secrets. Store one: halley secret set NAME --host HOST")
				return nil
			}
			rows := [][]string{{"NAME", "HOST", "HEADER", "VARIABLE", "READS", "SET"}}
			for _, secret := range secrets {
				rows = append(rows, []string{
					screen.Line(secret.Name), screen.Line(secret.Host), cmp.Or(screen.Line(secret.Header), "default"), cmp.Or(screen.Line(secret.Variable), "-"),
					map[bool]string{true: "ask", false: "allowed"}[secret.AskReads], screen.Minute(secret.Updated),
				})
			}
			p.stdout.Table(rows)
			for _, secret := range secrets {
				if slices.ContainsFunc(secrets, func(other vault.Secret) bool { return other.Displaces(secret) }) {
					p.stderr.Say("The secret %s is not sent: a newer one has the same host and header.", secret.Name)
				}
			}
			return nil
		},
	}
}

func (p *program) removeSecretCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm NAME",
		Aliases: []string{"remove"},
		Short:   "Delete a secret",
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			if err := server.RemoveSecret(command.Context(), args[0]); err != nil {
				return err
			}
			return p.acknowledge(map[string]any{"name": args[0], "removed": true}, "Removed secret %s.", args[0])
		},
	}
}

func (p *program) resetVaultCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "reset",
		Short: "Delete every secret, and start afresh after a lost key",
		Args:  arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			const loss = "This deletes every secret, and webhooks that tasks wait for can no longer be signed."
			if !yes && !p.canAsk() {
				return misuse("%s Add --yes if you mean it.", loss)
			}
			if !yes {
				if yes, err = p.keyboard.Confirm(command.Context(), loss+" Go on?", false); err != nil || !yes {
					p.stderr.Say("Nothing was deleted.")
					return exitFailed
				}
			}
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			if err := server.ResetVault(command.Context()); err != nil {
				return err
			}
			return p.acknowledge(map[string]any{"reset": true}, "The vault is empty.")
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}
