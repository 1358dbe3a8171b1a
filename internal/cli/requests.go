package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"halley/internal/api"
	"halley/internal/cli/screen"
	"halley/internal/event"
	"halley/internal/task"
)

func (p *program) requestsCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "requests [REQUEST]",
		Short:      "List what waits for you in all tasks, or show one request in full",
		SuggestFor: []string{"inbox", "pending", "approvals"},
		Args:       arguments(0, 1),
		RunE: p.connected(func(ctx context.Context, args []string) error {
			requests, err := p.openRequests(ctx, strings.Join(args, ""))
			switch {
			case err != nil:
				return err
			case len(args) == 1 && len(requests) == 0:
				return misuse("No request %.80q is open. `halley requests` lists those that are.", args[0])
			case p.json:
				return p.printJSON(append([]task.Request{}, requests...))
			case len(requests) == 0:
				p.stderr.Say("Nothing waits for you.")
			}
			for _, request := range requests {
				p.stdout.Lines([]string{"", p.stdout.Paint(screen.Strong, "Request "+screen.Line(request.ID)+" of task "+screen.Line(request.Task))})
				p.stdout.Request(request, len(args) == 1)
				adviseOn(p.stdout, request, request.Task)
			}
			return nil
		}),
	}
}

// openRequests returns those whose id begins with prefix.
func (p *program) openRequests(ctx context.Context, prefix string) ([]task.Request, error) {
	requests, err := p.server.Requests(ctx)
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	return slices.DeleteFunc(requests, func(request task.Request) bool { return !strings.HasPrefix(request.ID, prefix) }), err
}

func (p *program) listRequests(out screen.Output, result task.Result) {
	for _, request := range result.Requests {
		out.Say("")
		out.Request(request, true)
		adviseOn(out, request, result.Task)
	}
}

// adviseOn says what the user can type to settle a request.
func adviseOn(out screen.Output, request task.Request, taskID string) {
	switch {
	case request.Secret != nil:
		out.Say("To give it, hidden or from standard input: halley answer %s -", request.ID)
		out.Say("To refuse: halley deny %s", request.ID)
	case request.Kind == event.Question:
		out.Say("To reply: halley answer %s TEXT", request.ID)
	case request.Kind == event.Budget:
		out.Say("To go on: halley approve %s, or with a budget of your own: halley resume %s --budget USD", request.ID, taskID)
	case request.Kind == event.Stuck:
		out.Say("To go on: halley resume %s, or with advice: halley answer %s TEXT", taskID, request.ID)
	case request.Kind == event.Outcome:
		out.Say("If it took place: halley approve %s. If not: halley deny %[1]s", request.ID)
	default:
		out.Say("To reply: halley approve %s, or halley deny %[1]s", request.ID)
		if request.Trial {
			out.Say("For this run alone: halley approve %s --for task", request.ID)
		} else if request.Grant != "" {
			out.Say("For all like it: halley approve %s --for task, or --for always", request.ID)
		}
	}
}

func (p *program) approveCommand() *cobra.Command {
	settled := &event.RequestSettled{Decision: event.Approved}
	command := p.settleCommand("approve REQUEST [TEXT]", "Approve a request, and let its task go on", settled, 1)
	command.Flags().Func("for", "also grant all like it for `SCOPE`: task, schedule or always", func(text string) error {
		settled.Scope = event.Scope(text)
		if !slices.Contains([]event.Scope{event.ForTask, event.ForSchedule, event.Always}, settled.Scope) {
			return errors.New("use task, schedule or always")
		}
		return nil
	})
	return command
}

func (p *program) denyCommand() *cobra.Command {
	return p.settleCommand("deny REQUEST [TEXT]", "Deny a request, with a reason if you like", &event.RequestSettled{Decision: event.Denied}, 1)
}

func (p *program) answerCommand() *cobra.Command {
	command := p.settleCommand("answer REQUEST TEXT", "Answer a task's question", &event.RequestSettled{Decision: event.Answered}, 2)
	command.Long = `Answers a task's question. A TEXT of - is read from standard input.
A credential can only be given so. It is hidden on a terminal, and goes to the vault.`
	return command
}

func (p *program) settleCommand(use, short string, settled *event.RequestSettled, leastArguments int) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  arguments(leastArguments, 2),
		RunE:  p.connected(func(ctx context.Context, args []string) error { return p.settleByID(ctx, *settled, args) }),
	}
}

func (p *program) settleByID(ctx context.Context, settled event.RequestSettled, args []string) error {
	matches, err := p.openRequests(ctx, args[0])
	if err != nil {
		return err
	}
	// The server says what is wrong with an id that names no request, or several.
	var request task.Request
	if settled.ID = args[0]; len(matches) == 1 {
		request = matches[0]
	}
	isSecret := request.Secret != nil && settled.Decision == event.Answered
	switch {
	case isSecret && args[1] != "-":
		return misuse("This request asks for a credential, and an argument stays in the shell's history. Nothing was stored. Use `halley answer %s -`.", request.ID)
	case isSecret:
		settled.Text, err = p.secretValue(ctx, request.Secret.Host)
	case len(args) == 2:
		settled.Text, err = p.words(args[1])
		if settled.Decision == event.Answered {
			settled.Text = chosenOption(request.Options, settled.Text)
		}
	}
	if err != nil {
		return err
	}
	id, err := p.server.Settle(ctx, settled)
	if err != nil {
		return err
	}
	outcome := "The request is " + string(settled.Decision)
	switch {
	case isSecret:
		outcome = "The secret " + request.Secret.Name + " is stored for " + request.Secret.Host
	case settled.Decision == event.Approved && (settled.Scope != event.Once || request.NeedsGrant || request.Trial):
		outcome += ", and `halley grant list` has " + request.Grant
	}
	return p.acknowledge(api.SettledRequest{Task: id}, "%s. `halley resume %s` follows the task.", outcome, id)
}
