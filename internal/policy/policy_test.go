package policy_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/store"
	"halley/internal/tool"
)

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		options event.Options
		effect  tool.Effect
		want    policy.Verdict
	}{
		{event.Options{Mode: event.ReadOnly}, tool.Read, policy.Allow},
		{event.Options{Mode: event.ReadOnly}, tool.Local, policy.Allow},
		{event.Options{Mode: event.ReadOnly, Allow: []string{"send"}}, tool.External, policy.Refuse},
		{event.Options{}, tool.External, policy.Ask},
		{event.Options{Mode: event.Ask, Allow: []string{"other"}}, tool.External, policy.Ask},
		{event.Options{Mode: event.Ask, Allow: []string{"send"}}, tool.External, policy.Allow},
		{event.Options{Mode: event.Auto}, tool.External, policy.Allow},
		{event.Options{Mode: event.Auto}, "", policy.Refuse},
	} {
		if got := policy.Decide(c.options, "send", c.effect); got != c.want {
			t.Errorf("%+v, %q: got %d, want %d", c.options, c.effect, got, c.want)
		}
	}
}

func TestAnAttemptWaitsForTheRunningOnesBeforeItIsRefused(t *testing.T) {
	for cost, fits := range map[store.Money]bool{10: true, 50: false} {
		synctest.Test(t, func(t *testing.T) {
			budget := policy.NewBudget(100, 0)
			if err := budget.Reserve(t.Context(), 60); err != nil {
				t.Fatal(err)
			}
			second := make(chan error, 1)
			go func() { second <- budget.Reserve(t.Context(), 60) }()
			synctest.Wait()
			if len(second) > 0 {
				t.Fatalf("the second did not wait: %v", <-second)
			}
			budget.Settle(60, cost)
			if _, over := errors.AsType[*policy.OverBudgetError](<-second); over == fits {
				t.Fatalf("after a cost of %d, refused: %v", cost, over)
			}
		})
	}
}
