package agent

import (
	"context"
	"fmt"

	"halley/internal/event"
	"halley/internal/tool"
)

type questionArgs struct {
	Question string   `json:"question" jsonschema:"minLength=1"`
	Options  []string `json:"options,omitempty" jsonschema:"maxItems=20"`
}

type confirmArgs struct {
	Action string `json:"action" jsonschema:"minLength=1"`
}

type secretArgs struct {
	Name   string `json:"name" jsonschema_description:"Such as GITHUB_TOKEN"`
	Host   string `json:"host" jsonschema_description:"The one HOST[:PORT] that gets it"`
	Header string `json:"header,omitempty" jsonschema_description:"Such as \"X-Api-Key: {}\". Leave out for a bearer token"`
	Reason string `json:"reason" jsonschema_description:"What it is for, and where the user can get it"`
}

// askingTools put something before the user, and wait.
var askingTools = []tool.Tool{
	tool.New(tool.Spec[questionArgs]{Name: "ask_user_question", Description: prompt("ask_user_question"), Effect: tool.Always[questionArgs](tool.Read), Run: askQuestion}),
	tool.New(tool.Spec[confirmArgs]{Name: "confirm_action", Description: prompt("confirm_action"), Effect: tool.Always[confirmArgs](tool.Read), Run: confirmAction}),
	tool.New(tool.Spec[secretArgs]{Name: "request_secret", Description: prompt("request_secret"), Effect: tool.Always[secretArgs](tool.Read), Run: requestSecret}),
}

func askQuestion(ctx context.Context, call *tool.Call, args questionArgs) (tool.Result, error) {
	answer, err := call.Ask(ctx, "question", tool.Question{Text: args.Question, Options: args.Options})
	if answer.Declined {
		return tool.Result{Text: "The user did not answer. " + answer.Text}, err
	}
	return tool.Result{Text: "The user answers: " + answer.Text}, err
}

func confirmAction(ctx context.Context, call *tool.Call, args confirmArgs) (tool.Result, error) {
	answer, err := call.Ask(ctx, "confirm", tool.Question{Text: args.Action, Confirm: true})
	if answer.Declined {
		return tool.Result{Text: "The user did not approve. Do not do it. " + answer.Text}, err
	}
	return tool.Result{Text: "The user approved. " + answer.Text}, err
}

func requestSecret(ctx context.Context, call *tool.Call, args secretArgs) (tool.Result, error) {
	form := &event.SecretForm{Name: args.Name, Host: args.Host, Header: args.Header}
	answer, err := call.Ask(ctx, "secret", tool.Question{Text: args.Reason, Secret: form})
	if answer.Declined {
		return tool.Result{Text: "The user did not give it. " + answer.Text}, err
	}
	return tool.Result{Text: fmt.Sprintf("It is stored, and is now added to commands' requests to %s. Try again.", args.Host)}, err
}
