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
	err = a.budget.Reserve(ctx, worst)
	if over, ok := errors.AsType[*policy.OverBudgetError](err); ok {
		raised := math.Ceil(max(2*over.Limit, over.Spent+2*over.Worst).USD()*100) / 100
		a.hold(event.RequestOpened{
			Kind: event.Budget, BudgetUSD: raised,
			Summary: fmt.Sprintf("%s Going on raises the budget to %s.", over, policy.Format(raised)),
		})
		return nil, tool.ErrWaiting
	}
	if err != nil {
		return nil, err
	}
	entry := store.Charge{ID: rand.Text(), Payee: payee, Amount: worst}
	a.charge(entry)
	settle = func(usd float64) {
		entry.Amount, entry.Settled = store.Dollars(usd), true
		a.budget.Settle(worst, entry.Amount)
		a.charge(entry)
	}
	if err := a.sync(); err != nil {
		settle(0)
		return nil, err
	}
	return settle, nil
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
