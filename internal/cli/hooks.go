package cli

import (
	"context"

	"github.com/spf13/cobra"

	"halley/internal/capability/schedule"
	"halley/internal/client"
)

const howToSign = `POST any UTF-8 text there, signed with the key by the Standard Webhooks
specification, or give both to GitHub as a webhook's URL and secret.`

func (p *program) hookShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show TASK EVENT",
		Short: "Print the address and the key of a task's event",
		Args:  arguments(2, 2),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			hook, err := server.Hook(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			if p.json {
				return p.printJSON(hook)
			}
			if hook.URL == "" {
				p.stdout.Say("Path  %s\nKey   %s", hook.Path, hook.Key)
				p.stderr.Say("Nothing listens for it yet. Start `halley serve`, and add the path to its address.")
			} else {
				p.stdout.Say("URL  %s\nKey  %s", hook.URL, hook.Key)
			}
			p.stderr.Say("%s", howToSign)
			return nil
		}),
	}
}

func (p *program) hookSendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "send TASK EVENT [TEXT]",
		Short: "Send a task an event from this machine",
		Long:  "Signs TEXT and sends it as the event's body. A TEXT of - is read from standard input.",
		Args:  arguments(2, 3),
		RunE: p.withClient(func(ctx context.Context, server *client.Client, args []string) error {
			body, err := p.words(append(args, "")[2])
			if err != nil {
				return err
			}
			if len(body) > schedule.MaxHookBytes {
				return misuse("The body of an event may have at most %d KiB. `halley send --file` gives a task more.", schedule.MaxHookBytes>>10)
			}
			hook, err := server.Hook(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			receipt, err := server.SendHook(ctx, hook, []byte(body))
			if err != nil {
				return err
			}
			return p.acknowledge(receipt, "Task %s has the event %s.", hook.Task, hook.Event)
		}),
	}
}
