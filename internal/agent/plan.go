package agent

import (
	"context"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/tool"
)

type planArgs struct {
	Items []planItem `json:"items" jsonschema:"maxItems=100"`
}

type planItem struct {
	Text   string           `json:"text" jsonschema:"minLength=1"`
	Status event.PlanStatus `json:"status" jsonschema:"enum=pending,enum=active,enum=done,enum=dropped"`
}

func (a *Agent) planTool() tool.Tool {
	return tool.New(tool.Spec[planArgs]{
		Name:        "update_plan",
		Description: prompt("update_plan"),
		Ordered:     true,
		Effect:      tool.Always[planArgs](tool.Read),
		Run: func(_ context.Context, _ *tool.Call, args planArgs) (tool.Result, error) {
			plan := make([]event.PlanItem, len(args.Items))
			for i, item := range args.Items {
				plan[i] = event.PlanItem(item)
			}
			a.Host.Record(event.PlanUpdated{Items: plan})
			return tool.Result{Text: fmt.Sprintf("Plan updated: %d of %d items open.", len(openItems(plan)), len(plan))}, nil
		},
	})
}

func openItems(plan []event.PlanItem) []string {
	var open []string
	for _, item := range plan {
		if item.Open() {
			open = append(open, item.Text)
		}
	}
	return open
}

func planText(plan []event.PlanItem) string {
	var text strings.Builder
	for _, item := range plan {
		fmt.Fprintf(&text, "\n- [%s] %s", item.Status, item.Text)
	}
	return text.String()
}
