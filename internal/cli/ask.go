package cli

import (
	"context"
	"errors"
	"io"
	"strconv"

	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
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
	f.stderr.Request(request)
	f.stderr.Lines([]string{f.stderr.Paint(screen.Faint, "Enter alone leaves this for later.")})
	for {
		reply, err := f.keyboard.Line(ctx, promptFor(request.Kind))
		if errors.Is(err, io.EOF) || err == nil && reply == "" {
			return nil
		}
		if err != nil {
			return err
		}
		switch err := f.settle(ctx, request, reply); {
		case is[*task.InputError](err):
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

func promptFor(kind event.RequestKind) string {
	switch kind {
	case event.Approval:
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
	decision, text := event.Answered, reply
	yes, yesOrNo := keyboard.YesOrNo(reply)
	switch {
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
	_, err := f.server.Settle(ctx, request.ID, decision, text)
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
