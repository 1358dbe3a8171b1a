package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"halley/internal/app"
	"halley/internal/client"
	"halley/internal/config"
)

func (p *program) serveCommand() *cobra.Command {
	options := app.ServeOptions{Version: buildVersion(), Ready: p.announce}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server, with the HTTP API",
		Long: `Runs this home's server in the foreground, with the HTTP API on a TCP port.
Requests need a bearer token: HALLEY_TOKEN if it is set, or else the one in the
file that is named at the start.`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := p.loadSettings(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			// A second signal does not wait for the work to drain.
			context.AfterFunc(ctx, stop)
			return app.Serve(ctx, p.cfg, options)
		},
	}
	command.Flags().StringVar(&options.Listen, "listen", app.DefaultListen, "listen on `HOST:PORT`")
	command.Flags().BoolVar(&options.Background, "background", false, "serve commands only, and leave when idle")
	command.Flags().Lookup("background").Hidden = true
	return command
}

func (p *program) announce(serving app.Serving) {
	token := "The bearer token is HALLEY_TOKEN."
	if serving.TokenFile != "" {
		token = "The bearer token is in " + serving.TokenFile
	}
	value := map[string]string{"url": "http://" + serving.Address, "socket": serving.Socket, "token_file": serving.TokenFile}
	_ = p.acknowledge(value, "Halley listens on %s\n%s", value["url"], token) // execute reports a failed write.
}

func (p *program) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "End this home's server; running tasks go on at its next start",
		Args:  arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := config.Locate(p.getenv)
			if err != nil {
				return err
			}
			stopped, err := client.Stop(command.Context(), cfg)
			if err != nil {
				return err
			}
			message := "No server was running."
			if stopped {
				message = "The server has stopped. No task, schedule or wait goes on until the next `halley` command starts it again."
			}
			return p.acknowledge(map[string]bool{"stopped": stopped}, "%s", message)
		},
	}
}
