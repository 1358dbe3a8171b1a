package agent

import (
	"context"
	"fmt"

	"halley/internal/tool"
)

type subagentArgs struct {
	Type       string `json:"type" jsonschema:"enum=research,enum=coding,enum=codex_coding,enum=asset,enum=website_building,enum=general_purpose"`
	Task       string `json:"task" jsonschema:"minLength=1" jsonschema_description:"The whole brief."`
	Background bool   `json:"background,omitempty" jsonschema_description:"Return at once; the report comes as a message."`
}

var subagentTool = tool.New(tool.Spec[subagentArgs]{
	Name:        "run_subagent",
	Description: prompt("run_subagent"),
	Effect:      tool.Always[subagentArgs](tool.Read),
	Run:         runSubagent,
})

func runSubagent(ctx context.Context, call *tool.Call, args subagentArgs) (tool.Result, error) {
	worker, err := call.Start(ctx, "subagent", tool.Worker{Type: args.Type, Brief: args.Task, Background: args.Background})
	switch {
	case err != nil:
		return tool.Result{}, err
	case args.Background:
		return tool.Result{Text: fmt.Sprintf("Started %s. Its report will come as a message. To wait for it, reply without calling a tool.", worker.ID)}, nil
	case worker.Finished:
		return tool.Result{Text: worker.Report, Failed: worker.Failed}, nil
	case call.Steered():
		return tool.Result{Text: fmt.Sprintf("The user has written, so %s goes on in the background. Its report will come as a message.", worker.ID)}, nil
	}
	return tool.Result{}, tool.ErrWaiting
}
