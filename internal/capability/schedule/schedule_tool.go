package schedule

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/service"
	"halley/internal/tool"
)

//go:embed schedule_cron.md
var scheduleDescription string

type scheduleArgs struct {
	Goal string `json:"goal"`
	Cron string `json:"cron,omitempty" jsonschema_description:"Five fields"`
	At   string `json:"at,omitempty" jsonschema_description:"YYYY-MM-DD HH:MM"`
	Zone string `json:"zone,omitempty" jsonschema_description:"IANA name; default is the user's"`
}

func (s *Service) scheduleTool() tool.Tool {
	return tool.New(tool.Spec[scheduleArgs]{
		Name: "schedule_cron", Description: scheduleDescription,
		// The effect goes through Cause, so that the user is asked only about a
		// plan that is valid, and sees what it may spend.
		Effect: tool.Always[scheduleArgs](tool.Read),
		Run: func(ctx context.Context, call *tool.Call, args scheduleArgs) (tool.Result, error) {
			text, err := s.propose(ctx, call, args)
			return tool.Result{Text: text}, err
		},
	})
}

func (s *Service) propose(ctx context.Context, call *tool.Call, args scheduleArgs) (string, error) {
	plan, err := decidedOnce(ctx, call, "plan", func() (Plan, error) {
		spec := inherited(args, call.Options)
		if call.Options.Schedule != "" {
			limit, err := s.MonthlyBudget(ctx, call.Owner, call.Options.Schedule)
			if err != nil {
				return Plan{}, err
			}
			if limit != nil && *limit < *spec.MonthlyBudgetUSD {
				spec.MonthlyBudgetUSD = limit
			}
		}
		return s.planOf(ctx, spec)
	})
	if err != nil {
		return "", err
	}
	plan.Parent = call.Task
	action := tool.Action{Summary: "Add a schedule: " + plan.When(), Content: proposal(plan), AlwaysAsk: call.Options.Schedule != ""}
	return call.Cause(ctx, "add", action, func(ctx context.Context) (string, error) {
		first, err := plan.firstSlot(s.DB.Now())
		if err != nil {
			return "", err
		}
		id, err := s.add(context.WithoutCancel(ctx), call.Owner, plan, nil)
		if err != nil {
			return "", err
		}
		if !service.Installed(s.Config) {
			call.Tell(service.Missing)
		}
		return fmt.Sprintf("Schedule %s is set. Its first run is on %s. The user manages it with `halley schedule`.", id, spoken(first.In(plan.location()))), nil
	})
}

// inherited gives a schedule the task's limits and none of its permissions. All
// of a month's runs together get the task's budget, or a frequent schedule would
// multiply it.
func inherited(args scheduleArgs, task event.Options) Spec {
	return Spec{
		Goal: args.Goal, Cron: args.Cron, At: args.At, Zone: args.Zone, BudgetUSD: &task.BudgetUSD, MonthlyBudgetUSD: &task.BudgetUSD,
		Options: event.Options{Model: task.Model, Mode: event.Ask, TimeoutSeconds: task.TimeoutSeconds, OnRequest: task.OnRequest, To: task.To},
	}
}

// proposal ends with the goal, so that a model's words cannot pass for the terms.
func proposal(plan Plan) string {
	var text strings.Builder
	fmt.Fprintf(&text, "When: %s\nBudget: $%.2f a month\n", plan.When(), *plan.MonthlyBudgetUSD)
	if plan.Options.Model != "" {
		fmt.Fprintf(&text, "Model: %s\n", plan.Options.Model)
	}
	if len(plan.Options.To) > 0 {
		text.WriteString("Results go where this task's do.\n")
	}
	return text.String() + "Its runs get no grants of their own.\nGoal:\n" + plan.Goal
}
