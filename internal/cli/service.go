package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"halley/internal/app"
	"halley/internal/app/instance"
	"halley/internal/cli/screen"
	"halley/internal/client"
	"halley/internal/config"
	"halley/internal/service"
	"halley/internal/vault"
)

// serviceStartLimit is how long install waits for the service's server to answer.
const serviceStartLimit = 30 * time.Second

// machineVariables are those that a service manager does not set as the shell does.
var machineVariables = []string{
	"HOME", "PATH", "LANG", "TZ", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", vault.KeyringVariable, "HALLEY_LOCAL_MODEL",
}

func serviceKeys(cfg *config.Config) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(instance.KeyVariables(cfg), "HALLEY_TOKEN", vault.KeyVariable))))
}

func (p *program) serviceCommands() []*cobra.Command {
	command := family(&cobra.Command{
		Use:        "service",
		Short:      "Keep Halley running across logins and reboots",
		SuggestFor: []string{"daemon", "systemd", "launchd"},
	}, p.installServiceCommand(), p.serviceStatusCommand(), p.uninstallServiceCommand())
	command.AddCommand(p.runServiceCommand())
	return []*cobra.Command{command}
}

func (p *program) installServiceCommand() *cobra.Command {
	var options service.Options
	command := &cobra.Command{
		Use:   "install",
		Short: "Install the service and start it, or bring it up to date",
		Long: `Has systemd or launchd run this home's server, and start it again if it fails.
The keys that this shell has are copied to a file that only you can read.

Run it again after changing a key, config.toml or the program.`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return p.installService(command.Context(), options) },
	}
	command.Flags().Func("listen", "listen on `HOST:PORT` (default "+app.DefaultListen+")", nonEmpty(&options.Listen))
	command.Flags().Func("name", "call the service `NAME`, to have one for each of several homes (default "+service.DefaultName+")", nonEmpty(&options.Name))
	command.Flags().StringArrayVar(&options.Keys, "env", nil, "give the service this shell's `VARIABLE` too; may be repeated")
	command.Flags().BoolVar(&options.User, "user", false, "install a user unit even as root")
	return command
}

func (p *program) installService(ctx context.Context, options service.Options) (err error) {
	if err := p.loadSettings(); err != nil {
		return err
	}
	for _, given := range options.Keys {
		if name, _, _ := strings.Cut(given, "="); p.cfg.Env(given) == "" {
			return misuse("--env takes the name alone of a variable that is set. Export %.40q first.", name)
		}
	}
	options.Keys = append(options.Keys, serviceKeys(p.cfg)...)
	options.Settings = slices.Concat(machineVariables, instance.SettingVariables())
	if options.Executable, err = os.Executable(); err != nil {
		return fmt.Errorf("Halley cannot find its own program: %w.", err)
	}
	machine := service.Here(p.cfg)
	// Where the manager cannot be asked, Install says why.
	before, _ := machine.Status(ctx)
	if info, running, _ := client.Running(ctx, p.cfg); running && !info.Background && info.PID != before.PID {
		return fmt.Errorf("`halley serve` (process %d) has this home. Run `halley stop`, and then this again.", info.PID)
	}
	warnings, err := machine.Install(ctx, options)
	if err != nil {
		return err
	}
	answers := p.awaitService(ctx, machine)
	status, err := machine.Status(ctx)
	if err != nil {
		return err
	}
	status.Warnings = append(warnings, status.Warnings...)
	if err := p.showService(status); err != nil {
		return err
	}
	if !answers {
		return fmt.Errorf("The service is installed, but its server does not answer. Its log says why: %s", status.Logs)
	}
	return nil
}

// awaitService reports whether the service's server came up.
func (p *program) awaitService(ctx context.Context, machine service.Machine) bool {
	ctx, cancel := context.WithTimeout(ctx, serviceStartLimit)
	defer cancel()
	for started := false; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if info, running, _ := client.Running(ctx, p.cfg); running && !info.Background {
			return true
		}
		status, _ := machine.Status(ctx)
		if !status.Running && (started || status.Failing) {
			return false
		}
		started = status.Running
	}
	return false
}

func (p *program) serviceStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say whether the service is installed and runs",
		Args:  arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			var warnings []string
			cfg, err := config.Load(p.getenv)
			if err != nil { // A bad setting is a likely reason to ask.
				warnings = append(warnings, err.Error())
				if cfg, err = config.Locate(p.getenv); err != nil {
					return err
				}
			}
			machine := service.Here(cfg)
			status, err := machine.Status(command.Context())
			if err != nil {
				return err
			}
			if outdated := machine.Outdated(serviceKeys(cfg)); len(outdated) > 0 {
				warnings = append(warnings, "The service lacks this shell's "+strings.Join(outdated, ", ")+". `halley service install` brings it up to date.")
			}
			status.Warnings = append(status.Warnings, warnings...)
			if err := p.showService(status); err != nil || status.Running {
				return err
			}
			if status.Installed && !p.json {
				p.stderr.Say("The service is not running. `halley service install` starts it.")
			}
			return exitFailed
		},
	}
}

func (p *program) showService(status service.Status) error {
	if p.json {
		return p.printJSON(status)
	}
	if !status.Installed {
		p.stdout.Say("%v", service.ErrNotInstalled)
		return nil
	}
	state := status.State
	if status.PID > 0 {
		state += ", process " + strconv.Itoa(status.PID)
	}
	rows := [][]string{
		{"Service", fmt.Sprintf("%s (%s)", status.Name, status.Manager)}, {"State", state}, {"File", status.File},
		{"Listens on", cmp.Or(status.Listen, app.DefaultListen)}, {"Variables", strings.Join(status.Variables, " ")}, {"Log", status.Logs},
	}
	for _, row := range rows {
		row[1] = screen.Clean(row[1])
	}
	p.stdout.Lines(screen.Columns(rows))
	for _, warning := range status.Warnings {
		p.stderr.Say("Warning: %s", warning)
	}
	return nil
}

func (p *program) uninstallServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop the service and remove it; tasks and schedules stay",
		Args:  arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := config.Locate(p.getenv)
			if err != nil {
				return err
			}
			removed, err := service.Here(cfg).Uninstall(command.Context())
			if err != nil {
				return err
			}
			message := "No service was installed for this home."
			if removed {
				message = "The service is removed, with its copy of your keys. Tasks and schedules go on at the next command."
			}
			return p.acknowledge(map[string]bool{"removed": removed}, "%s", message)
		},
	}
}

// runServiceCommand is what the manager runs. It reads the keys itself, since
// launchd has no file for an environment.
func (p *program) runServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "run HOME",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			record, err := service.Read(args[0])
			if err != nil {
				return err
			}
			for name, value := range record.Variables {
				if err := os.Setenv(name, value); err != nil {
					return fmt.Errorf("%s has a variable that cannot be set: %w.", service.RecordFile(args[0]), err)
				}
			}
			if err := p.loadSettings(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return app.Serve(ctx, p.cfg, app.ServeOptions{Listen: record.Listen, Version: buildVersion(), Ready: p.announce})
		},
	}
}
