package policy

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"halley/internal/store"
)

const unlimited store.Money = math.MaxInt64

// Allowance is a budget that several tasks share until it is renewed.
type Allowance struct {
	*Budget
	// Name completes "The budget of".
	Name    string
	Renewed time.Time
}

// Allowances holds the budgets of the day and of the schedules' months. Each
// starts from the ledger, and is kept up to date in memory, where all of a
// database's paid attempts pass.
type Allowances struct {
	db  *store.Store
	day store.Money

	mu   sync.Mutex
	open map[period]Allowance
}

type period struct {
	owner, schedule string
	start           int64
}

// NewAllowances takes what a user's tasks may spend in a day.
func NewAllowances(db *store.Store, dayUSD float64) *Allowances {
	return &Allowances{db: db, day: store.Dollars(dayUSD), open: map[period]Allowance{}}
}

// Of returns those that a task's next attempt must fit. Days and months are
// those of the server's time zone. monthlyUSD is the limit of the task's
// schedule, and nil for none.
func (a *Allowances) Of(ctx context.Context, task store.Task, monthlyUSD *float64) ([]Allowance, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.db.Now().Local()
	maps.DeleteFunc(a.open, func(_ period, allowance Allowance) bool { return !now.Before(allowance.Renewed) })
	var all []Allowance
	if task.Schedule != "" {
		first := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.Local)
		month, err := a.get(ctx, period{task.Owner, task.Schedule, first.Unix()}, "the schedule for this month", first.AddDate(0, 1, 0))
		if err != nil {
			return nil, err
		}
		// A month without a limit is counted too, since it may be given one.
		limit := unlimited
		if monthlyUSD != nil {
			limit = store.Dollars(*monthlyUSD)
		}
		month.SetLimit(limit)
		all = append(all, month)
	}
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.Local)
	day, err := a.get(ctx, period{task.Owner, "", midnight.Unix()}, "all tasks for today", time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, time.Local))
	return append(all, day), err
}

func (a *Allowances) get(ctx context.Context, key period, name string, renewed time.Time) (Allowance, error) {
	if allowance, known := a.open[key]; known {
		return allowance, nil
	}
	spent, err := a.db.SpentSince(ctx, key.owner, key.schedule, time.Unix(key.start, 0))
	if err != nil {
		return Allowance{}, err
	}
	a.open[key] = Allowance{Budget: NewBudget(a.day, spent), Name: name, Renewed: renewed.UTC()}
	return a.open[key], nil
}
