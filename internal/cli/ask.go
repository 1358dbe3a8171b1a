package cli

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/task"
)

// askAll asks each open request once, and reports whether there was any.
func (f *follower) askAll(ctx context.Context, result task.Result) (asked bool, err error) {
	for _, request := range result.Requests {
		if f.canAsk() && !f.asked[request.ID] {
			f.asked[request.ID], asked = true, true
			if err := f.ask(ctx, request); err != nil {
				return true, err
			}
		}
	}
	return asked, nil
}

// ask puts a request to the user and settles it. Enter alone leaves it open, so
// that no slip of the hand approves anything.
func (f *follower) ask(ctx context.Context, request task.Request) error {
	f.keyboard.Forget()
	f.stderr.Say("")
	f.stderr.Request(request, true)
	f.stderr.Lines([]string{f.stderr.Paint(screen.Faint, "Enter alone leaves this for later.")})
	for {
		reply, err := f.readReply(ctx, request)
		if errors.Is(err, io.EOF) || err == nil && reply == "" {
			return nil
		}
		if err != nil {
			return err
		}
		switch err := f.settle(ctx, request, reply); {
		case is[*task.InputError](err), is[*config.Error](err):
			f.stderr.Say("%v", err)
		case is[*task.ConflictError](err), errors.Is(err, task.ErrNotFound):
			// It was settled elsewhere, or withdrawn, while the user thought.
			f.stderr.Say("%v", err)
			return nil
		default:
			return err
		}
	}
}

func (f *follower) readReply(ctx context.Context, request task.Request) (string, error) {
	if request.Secret != nil {
		f.stderr.Lines([]string{f.stderr.Paint(screen.Faint, "n refuses.")})
		return f.keyboard.Hidden(ctx, secretPrompt(request.Secret.Host))
	}
	return f.keyboard.Line(ctx, promptFor(request))
}

func promptFor(request task.Request) string {
	switch request.Kind {
	case event.Approval:
		if request.Grant != "" && !request.NeedsGrant && !request.Trial {
			return "Approve? [y/n, or a for all like it in this task] "
		}
		return "Approve? [y/n] "
	case event.Budget:
		return "Go on? [y/n, or a new budget in dollars] "
	case event.Stuck:
		return "Go on? [y/n, or say what to try] "
	case event.Outcome:
		return "Did it take place? [y/n] "
	}
	return "Answer: "
}

func (f *follower) settle(ctx context.Context, request task.Request, reply string) error {
	decision, text, scope := event.Answered, reply, event.Once
	yes, yesOrNo := keyboard.YesOrNo(reply)
	switch {
	case request.Secret != nil && yesOrNo && !yes:
		decision, text = event.Denied, ""
	case request.Grant != "" && (strings.EqualFold(reply, "a") || strings.EqualFold(reply, "all")):
		decision, text, scope = event.Approved, "", event.ForTask
	case request.Kind == event.Question:
		text = chosenOption(request.Options, reply)
	case yes:
		decision, text = event.Approved, ""
	case yesOrNo:
		decision, text = event.Denied, ""
	case request.Kind == event.Budget:
		usd, err := parseDollars(reply)
		if err != nil {
			return misuse("Please type y or n, or %v.", err)
		}
		return f.server.Resume(ctx, f.id, event.TaskResumed{BudgetUSD: &usd})
	case request.Kind != event.Stuck:
		return misuse("Please type y or n.")
	}
	_, err := f.server.Settle(ctx, event.RequestSettled{ID: request.ID, Decision: decision, Text: text, Scope: scope})
	return err
}

// chosenOption reads a number as the option that has it, unless the reply is
// itself one of the options.
func chosenOption(options []string, reply string) string {
	chosen := reply
	for i, option := range options {
		if option == reply {
			return option
		}
		if reply == strconv.Itoa(i+1) {
			chosen = option
		}
	}
	return chosen
}
