package store

import (
	"context"
	"math"
	"time"
)

// Money is millionths of a dollar, so that sums are exact.
type Money int64

// maxUSD keeps any sum of amounts far from overflowing.
const maxUSD = 1e9

// Dollars converts to the nearest amount, but never makes a cost free.
func Dollars(usd float64) Money {
	if usd <= 0 {
		return 0
	}
	return max(1, Money(math.Round(min(usd, maxUSD)*1e6)))
}

// USD is the amount in dollars.
func (m Money) USD() float64 { return float64(m) / 1e6 }

// Charge is an entry of the ledger: first the worst case of a paid attempt, and
// then, under the same id, what it came to.
type Charge struct {
	ID string
	// Payee is the model or the tool that is paid for.
	Payee   string
	Amount  Money
	Settled bool
}

const enterCharge = `
	INSERT INTO ledger (id, owner, task, at, payee, amount, settled, schedule) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
	ON CONFLICT (task, id) DO UPDATE SET amount = excluded.amount, settled = excluded.settled`

func (tx Tx) enter(ctx context.Context, task Task, charge Charge) error {
	_, err := tx.ExecContext(ctx, enterCharge, charge.ID, task.Owner, task.ID, tx.Now().UnixMicro(), charge.Payee, charge.Amount, charge.Settled, task.Schedule)
	return err
}

// SpentSince sums the owner's ledger from a time on: all of it, or if a schedule
// is given, that of its runs.
func (s *Store) SpentSince(ctx context.Context, owner, schedule string, since time.Time) (spent Money, err error) {
	err = s.reader.QueryRowContext(ctx,
		"SELECT COALESCE(SUM(amount), 0) FROM ledger WHERE at >= $1 AND owner = $2 AND ($3 = '' OR schedule = $3)",
		since.UnixMicro(), owner, schedule).Scan(&spent)
	return spent, err
}
