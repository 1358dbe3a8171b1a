package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"halley/internal/cli/screen"
)

const about = `Halley is a digital worker that you host yourself. Describe an outcome, and it
plans, works in a sandbox, and hands back files and an answer.

With no command it guides the set-up the first time, then opens a conversation.

Exit status: 0 done, 1 failed or cancelled, 2 bad usage or settings,
3 waiting or paused, 4 partly done.`

// execute runs the command that args name.
func (p *program) execute(ctx context.Context, args []string) int {
	stdout := &checkedWriter{Writer: p.stdout.Writer}
	p.stdout.Writer = stdout
	root := p.rootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads the process's own.
	err := root.ExecuteContext(ctx)
	if p.server != nil {
		p.server.Close()
	}
	if stdout.err != nil {
		err = stdout.err
	}
	return int(p.explain(err))
}

func (p *program) rootCommand() *cobra.Command {
	root := p.conversationCommand()
	root.Use, root.Long, root.Version = "halley", about, buildVersion()
	root.Example = `  halley run "Find our three best-selling products" --file sales.csv --out .`
	root.Args = noUnknownCommand
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SuggestionsMinimumDistance = 2
	root.SetVersionTemplate("halley {{.Version}}\n")
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	root.SetFlagErrorFunc(explainFlag)
	root.PersistentFlags().BoolVar(&p.json, "json", false, "print data as JSON")

	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("tasks", "Tasks:", p.runCommand(), p.tasksCommand(), p.showCommand(), p.resumeCommand(), p.sendCommand(), p.cancelCommand(), p.forkCommand(), p.removeCommand())
	group("requests", "Requests and consent:", slices.Concat([]*cobra.Command{p.approveCommand(), p.denyCommand(), p.answerCommand()}, p.consentCommands(), p.secretCommands(), p.trafficCommands())...)
	group("alone", "Running unattended:", slices.Concat(p.scheduleCommands(), p.notifyCommands(), p.serviceCommands(), p.storageCommands())...)
	group("machine", "This machine:", p.modelsCommand(), p.serveCommand(), p.stopCommand(), p.setupCommand(), p.doctorCommand(), p.versionCommand())
	return root
}

func explainFlag(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.Contains(unknown.GetSpecifiedName()+unknown.GetSpecifiedShortnames(), " ") {
		return misuse("Text that begins with a dash is read as a flag. Put -- before it, after all flags.")
	}
	return misuse("%v. See `%s --help`.", err, command.CommandPath())
}

func noUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	word := screen.Fit(screen.Line(args[0]), 60)
	if close := root.SuggestionsFor(args[0]); len(close) > 0 && word != "" {
		return misuse("%q is not a command. Did you mean `halley %s`?", word, close[0])
	}
	return misuse("%q is not a command. To start a task, use `halley run \"GOAL\"`. `halley --help` lists the commands.", word)
}

// arguments checks the count of a command's arguments. A negative most sets no
// limit. Words are never joined: after `--file *.csv` they are files.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		usage := "Usage: halley " + command.Use
		switch {
		case len(args) < least:
			return misuse("%s is missing. %s", strings.Trim(strings.Fields(command.Use)[1+len(args)], "."), usage)
		case most < 0 || len(args) <= most:
			return nil
		case command.Flags().Lookup("file") != nil:
			return misuse("%q is one argument too many. Put the text in quotes, and give each file its own --file. %s", args[most], usage)
		case strings.Contains(command.Use, "TEXT"):
			return misuse("%q is one argument too many. Put the text in quotes. %s", args[most], usage)
		}
		return misuse("%q is one argument too many. %s", args[most], usage)
	}
}
