package policy

import (
	"context"
	"fmt"
	"sync"

	"halley/internal/store"
)

// Budget admits paid attempts, so that their worst cases
// together never pass its limit.
type Budget struct {
	mu       sync.Mutex
	limit    store.Money
	spent    store.Money
	reserved store.Money
	// changed is closed and replaced whenever there may be more room.
	changed chan struct{}
}

// OverBudgetError says that an attempt does not fit, although no other is running.
type OverBudgetError struct{ Limit, Spent, Worst store.Money }

func (e *OverBudgetError) Error() string {
	return fmt.Sprintf("%s of %s is spent, and the next step could cost up to %s",
		Format(e.Spent.USD()), Format(e.Limit.USD()), Format(e.Worst.USD()))
}

// Format writes dollars so that a small amount does not read as nothing.
func Format(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", max(usd, 0.0001))
	}
	return fmt.Sprintf("$%.2f", usd)
}

// NewBudget starts from what is spent so far.
func NewBudget(limit, spent store.Money) *Budget {
	return &Budget{limit: limit, spent: spent, changed: make(chan struct{})}
}

// Reserve sets worst aside. If it does not fit, Reserve waits for the running
// attempts, which mostly cost far less than they reserved.
func (b *Budget) Reserve(ctx context.Context, worst store.Money) error {
	for {
		changed, err := b.try(worst)
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// try returns a channel to wait on if it can neither admit nor refuse yet.
func (b *Budget) try(worst store.Money) (<-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent+b.reserved+worst <= b.limit {
		b.reserved += worst
		return nil, nil
	}
	if b.reserved == 0 {
		return nil, &OverBudgetError{Limit: b.limit, Spent: b.spent, Worst: worst}
	}
	return b.changed, nil
}

// Exceed sets worst aside whether or not it fits, for a task that the user has
// let go past the limit.
func (b *Budget) Exceed(worst store.Money) { b.change(func() { b.reserved += worst }) }

// Settle replaces a reservation with what the attempt cost.
func (b *Budget) Settle(worst, cost store.Money) {
	b.change(func() { b.reserved, b.spent = b.reserved-worst, b.spent+cost })
}

// SetLimit changes the limit for the attempts that have not yet begun.
func (b *Budget) SetLimit(limit store.Money) { b.change(func() { b.limit = limit }) }

func (b *Budget) change(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

// Spent is the cost of the attempts that have ended.
func (b *Budget) Spent() store.Money {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}
