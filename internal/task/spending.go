package task

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/store"
	"halley/internal/tool"
)

// reserve puts the worst case of a paid attempt on disk before it begins. If
// the budget has no room, it asks the user and returns tool.ErrWaiting.
func (a *activation) reserve(ctx context.Context, payee string, worstUSD float64) (settle func(usd float64), err error) {
	worst := store.Dollars(worstUSD)
	if worst == 0 {
		return func(float64) {}, nil
	}
	budgets, err := a.setAside(ctx, worst)
	if err != nil {
		return nil, err
	}
	entry := store.Charge{ID: rand.Text(), Payee: payee, Amount: worst}
	a.charge(entry)
	settle = func(usd float64) {
		entry.Amount, entry.Settled = store.Dollars(usd), true
		for _, budget := range budgets {
			budget.Settle(worst, entry.Amount)
		}
		a.charge(entry)
	}
	if err := a.sync(); err != nil {
		settle(0)
		return nil, err
	}
	return settle, nil
}

// setAside reserves in the task's own budget, and then in those that it shares.
// The order is the same for all tasks, so that none waits for another in a circle.
func (a *activation) setAside(ctx context.Context, worst store.Money) (budgets []*policy.Budget, err error) {
	var exempt bool
	a.locked(func(s *state) { exempt = s.exempt })
	monthlyUSD, err := a.service.monthlyBudget(ctx, a.claim.Task)
	if err != nil {
		return nil, err
	}
	shared, err := a.service.allowances.Of(ctx, a.claim.Task, monthlyUSD)
	if err != nil {
		return nil, err
	}
	for _, allowance := range append([]policy.Allowance{{Budget: a.budget}}, shared...) {
		if exempt && allowance.Budget != a.budget {
			allowance.Exceed(worst)
		} else if err := allowance.Reserve(ctx, worst); err != nil {
			for _, budget := range budgets {
				budget.Settle(worst, 0)
			}
			return nil, a.askForBudget(allowance, err)
		}
		budgets = append(budgets, allowance.Budget)
	}
	return budgets, nil
}

func (a *activation) askForBudget(allowance policy.Allowance, err error) error {
	over, ok := errors.AsType[*policy.OverBudgetError](err)
	if !ok {
		return err
	}
	request := event.RequestOpened{Kind: event.Budget}
	if allowance.Budget == a.budget {
		request.BudgetUSD = math.Ceil(max(2*over.Limit, over.Spent+2*over.Worst).USD()*100) / 100
		request.Summary = fmt.Sprintf("The task's budget has no room: %s. Going on raises it to %s.", over, policy.Format(request.BudgetUSD))
	} else {
		request.Key = sharedBudget
		request.Summary = fmt.Sprintf("The budget of %s has no room: %s. Going on lets this task pass it, within its own budget.", allowance.Name, over)
		if over.Worst <= over.Limit {
			request.Until = allowance.Renewed
			request.Summary += " Otherwise it goes on by itself on " + allowance.Renewed.Local().Format("2 January") + "."
		}
	}
	a.hold(request)
	return tool.ErrWaiting
}

// RetryBudget has a task that waits for a budget which it shares try again,
// because that has changed.
func (s *Service) RetryBudget(ctx context.Context, owner, id string) error {
	return s.retryHeld(ctx, owner, func(held store.Request) bool { return held.Task == id && held.Key == sharedBudget })
}

// Spend implements tool.Runtime.
func (r *runtime) Spend(ctx context.Context, key string, worstUSD float64, pay func(context.Context) (tool.Receipt, error)) (receipt tool.Receipt, err error) {
	key = "spend:" + key
	if stored := r.note(key); stored != nil {
		err = json.Unmarshal(stored, &receipt)
		return receipt, err
	}
	settle, err := r.reserve(ctx, r.tool, worstUSD)
	if err != nil {
		return receipt, err
	}
	cost := worstUSD
	defer func() { settle(cost) }()
	if receipt, err = pay(ctx); err != nil {
		return receipt, err
	}
	cost = receipt.USD
	stored, err := json.Marshal(receipt)
	if err != nil {
		return receipt, err
	}
	return receipt, r.setNote(key, stored)
}
