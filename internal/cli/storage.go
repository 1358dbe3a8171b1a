package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"halley/internal/api"
	"halley/internal/backup"
	"halley/internal/cli/screen"
	"halley/internal/config"
)

func (p *program) storageCommands() []*cobra.Command {
	return []*cobra.Command{p.backupCommand(), p.restoreCommand(), p.pruneCommand()}
}

// tidily lets a command that is interrupted clear away what it has half made.
func tidily(command *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (p *program) backupCommand() *cobra.Command {
	var withKey bool
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all tasks, schedules and settings to one file, while tasks run",
		Long: `Writes all tasks with their files, the schedules, grants, secrets and settings to
FILE, a tar.gz archive that only you may read. It replaces an earlier backup.

Secrets stay encrypted, and their key is left out unless you give --with-key.`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := tidily(command)
			defer stop()
			summary, err := backup.Save(ctx, args[0], func() (io.ReadCloser, error) {
				server, err := p.connectClient(ctx)
				if err != nil {
					return nil, err
				}
				return server.Backup(ctx, withKey)
			})
			if err != nil {
				return err
			}
			return p.reportBackup(args[0], summary)
		},
	}
	command.Flags().BoolVar(&withKey, "with-key", false, "add the vault's key, so that whoever has the file can read your secrets")
	return command
}

func (p *program) reportBackup(file string, summary backup.Summary) error {
	key := "The vault's key is not in it."
	if summary.HasKey {
		key = "The vault's key is in it: whoever has the file can read your secrets."
	} else if summary.Secrets > 0 {
		key += " To restore your secrets elsewhere, keep the key too, or use --with-key."
	}
	p.listFlaws(summary)
	return p.acknowledge(struct {
		File string `json:"file"`
		backup.Summary
	}{file, summary}, "Wrote %s (tasks: %d, secrets: %d). %s", file, summary.Tasks, summary.Secrets, key)
}

func (p *program) listFlaws(summary backup.Summary) {
	for _, flaw := range summary.Flaws {
		p.stderr.Say("%s: %s.", screen.Line(flaw.Path), screen.Line(flaw.Reason))
	}
	if more := summary.Flawed - len(summary.Flaws); more > 0 {
		p.stderr.Say("%d more files are not in the backup as they were.", more)
	}
}

func (p *program) restoreCommand() *cobra.Command {
	var replace bool
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into this home, with its tasks and schedules paused",
		Long: `Puts a backup into a home that is empty and whose server is stopped. A home that
has settings keeps them.

Open tasks and schedules are paused, unused approvals are void, and notifications
are held, since any of them may have been acted on after the backup was made.`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := tidily(command)
			defer stop()
			return p.restore(ctx, args[0], replace)
		},
	}
	command.Flags().BoolVar(&replace, "replace", false, "move the home's present state aside, into a folder in the home")
	return command
}

func (p *program) restore(ctx context.Context, file string, replace bool) error {
	if err := p.loadSettings(); err != nil {
		return err
	}
	archive, err := os.Open(file)
	if err != nil {
		return misuse("Cannot read %q: %v.", file, errors.Unwrap(err))
	}
	defer archive.Close()
	restored, err := backup.Restore(ctx, p.cfg, archive, replace)
	if err != nil {
		return err
	}
	if p.json {
		return p.printJSON(restored)
	}
	p.listFlaws(restored.Summary)
	p.stderr.Say("Restored the backup of %s (tasks: %d, secrets: %d).", restored.Created.Local().Format("2006-01-02 15:04"), restored.Tasks, restored.Secrets)
	if len(restored.Paused) > 0 {
		p.stderr.Say("Open tasks are paused (%d), and may have gone further after the backup. `halley tasks` lists them, and `halley resume ID` goes on.", len(restored.Paused))
	}
	p.stderr.Say("Any schedules are paused until `halley schedule resume`, and unsent notifications wait for `halley notify retry`.")
	if restored.Secrets > 0 && !restored.HasKey {
		p.stderr.Say("The vault's key was not in the backup. Unless this machine has it, tasks wait until you provide it or run `halley secret reset`.")
	}
	if restored.Settings != "" {
		p.stderr.Say("This home keeps its settings. The backup's are in %s.", restored.Settings)
	}
	if restored.Aside != "" {
		p.stderr.Say("The earlier state is in %s. Delete that when you no longer need it.", restored.Aside)
	}
	return nil
}

func (p *program) pruneCommand() *cobra.Command {
	var order api.PruneOrder
	command := &cobra.Command{
		Use:     "prune",
		Short:   "Delete the tasks that ended long ago, with their logs and files",
		Example: "  halley prune --older-than 90d --dry-run",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if order.OlderThan == "" {
				return misuse("Say which tasks to delete, as in `halley prune --older-than 90d`. --dry-run lists them first.")
			}
			server, err := p.connectClient(command.Context())
			if err != nil {
				return err
			}
			pruned, err := server.Prune(command.Context(), order)
			if err != nil {
				return err
			}
			return p.reportPruned(pruned)
		},
	}
	command.Flags().Func("older-than", "delete tasks that ended more than `AGE` ago, such as 12h, 90d or 8w", func(text string) error {
		order.OlderThan = text
		_, err := config.ParseAge(text)
		return err
	})
	command.Flags().BoolVar(&order.DryRun, "dry-run", false, "list the tasks, and delete nothing")
	return command
}

func (p *program) reportPruned(pruned api.PrunedList) error {
	if p.json || len(pruned.Tasks) == 0 {
		return p.acknowledge(pruned, "No task is old enough to prune.")
	}
	var total config.Size
	rows := [][]string{{"ID", "STATUS", "ENDED", "SIZE", "GOAL"}}
	for _, task := range pruned.Tasks {
		total += config.Size(task.Bytes)
		rows = append(rows, []string{
			screen.Line(task.Task), screen.Line(string(task.Status)), task.Ended.Local().Format("2006-01-02 15:04"),
			config.Size(task.Bytes).String(), screen.Fit(screen.Line(task.Goal), goalColumns),
		})
	}
	p.stdout.Table(rows)
	if pruned.DryRun {
		p.stderr.Say("Nothing was deleted. Without --dry-run these tasks go, with %s of files.", total)
	} else {
		p.stderr.Say("Deleted these tasks, with %s of files.", total)
	}
	return nil
}
