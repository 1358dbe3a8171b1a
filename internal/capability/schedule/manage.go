package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"halley/internal/policy"
	"halley/internal/store"
)

const maxSchedules = 1000

// Add stores a schedule and sets its timer. A watcher also makes its first
// check, so that the user learns at once if that fails.
func (s *Service) Add(ctx context.Context, owner string, spec Spec) (Schedule, error) {
	plan, err := s.planOf(ctx, spec)
	if err != nil {
		return Schedule{}, err
	}
	// A client that leaves now must not leave half a schedule.
	id, err := s.add(context.WithoutCancel(ctx), owner, plan, spec.Files)
	if err == nil && plan.Watches() {
		err = s.holding(ctx, owner, id, func(r record) error {
			_, err := s.check(ctx, r)
			return err
		})
	}
	if err != nil {
		return Schedule{}, err
	}
	return s.Get(ctx, owner, id)
}

func (s *Service) add(ctx context.Context, owner string, plan Plan, files []Upload) (string, error) {
	r := record{Plan: plan, id: store.NewID(), owner: owner}
	r.Options.Allow = nil
	err := s.saveInputs(r.id, files)
	if err == nil {
		err = s.DB.Write(ctx, func(tx store.Tx) error { return insert(ctx, tx, r, plan.Options.Allow) })
	}
	if err != nil {
		_ = os.RemoveAll(s.folder(r.id))
	}
	return r.id, err
}

func insert(ctx context.Context, tx store.Tx, r record, grants []string) error {
	var count int
	if err := tx.QueryRowContext(ctx, "SELECT COUNT(*) FROM schedules WHERE owner = $1 AND state <> $2", r.owner, Finished).Scan(&count); err != nil {
		return err
	}
	if count >= maxSchedules {
		return refuse("There are %d schedules already, which is the limit. `halley schedule rm` removes one.", maxSchedules)
	}
	plan, err := json.Marshal(r.Plan)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO schedules (id, owner, created, plan, state, slot) VALUES ($1, $2, $3, $4, $5, 0)",
		r.id, r.owner, tx.Now().UnixMicro(), string(plan), Active)
	if err != nil {
		return err
	}
	for _, grant := range grants {
		if _, err := policy.AddGrant(ctx, tx, r.owner, policy.Given{Grant: grant, Schedule: r.id}); err != nil {
			return err
		}
	}
	return activate(ctx, tx, r)
}

func activate(ctx context.Context, tx store.Tx, r record) error {
	slot, err := r.firstSlot(tx.Now())
	if err != nil {
		return err
	}
	return setSlot(ctx, tx, r, slot)
}

// Pause starts no more runs until Resume. One that has started goes on.
func (s *Service) Pause(ctx context.Context, owner, id string) (Schedule, error) {
	return s.change(ctx, owner, id, func(tx store.Tx, r record) error { return halt(ctx, tx, r, Paused) })
}

// Resume goes on from the next slot, with any options that were changed. The
// slots of the pause are not made up for.
func (s *Service) Resume(ctx context.Context, owner, id string, amendment Amendment) (Schedule, error) {
	r, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return Schedule{}, err
	}
	if amendment.NoMonthlyBudget && amendment.MonthlyBudgetUSD != nil {
		return Schedule{}, refuse("Either set the monthly budget or remove it.")
	}
	if err := s.checkRuns(ctx, amendment.of(r.Plan)); err != nil {
		return Schedule{}, err
	}
	resumed, err := s.change(ctx, owner, r.id, func(tx store.Tx, r record) error {
		plan, err := json.Marshal(amendment.of(r.Plan))
		if err == nil {
			_, err = tx.ExecContext(ctx, "UPDATE schedules SET plan = $2 WHERE id = $1", r.id, string(plan))
		}
		if err != nil || r.state == Active {
			return err
		}
		return activate(ctx, tx, r)
	})
	if err == nil && resumed.LastRun != nil && (amendment.NoMonthlyBudget || amendment.MonthlyBudgetUSD != nil) {
		err = s.Tasks.RetryBudget(ctx, owner, resumed.LastRun.Task)
	}
	return resumed, err
}

// MonthlyBudget returns a schedule's present limit, or nil if it has none or is gone.
func (s *Service) MonthlyBudget(ctx context.Context, owner, id string) (*float64, error) {
	r, err := find(ctx, s.DB.Reader(), owner, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return r.MonthlyBudgetUSD, err
}

func (a Amendment) of(plan Plan) Plan {
	plan.Options.Model = cmp.Or(a.Model, plan.Options.Model)
	plan.Options.BudgetUSD = *cmp.Or(a.BudgetUSD, &plan.Options.BudgetUSD)
	plan.MonthlyBudgetUSD = cmp.Or(a.MonthlyBudgetUSD, plan.MonthlyBudgetUSD)
	if a.NoMonthlyBudget {
		plan.MonthlyBudgetUSD = nil
	}
	return plan
}

// change acts on a schedule that has not finished.
func (s *Service) change(ctx context.Context, owner, id string, act func(store.Tx, record) error) (Schedule, error) {
	found, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return Schedule{}, err
	}
	err = s.DB.Write(ctx, func(tx store.Tx) error {
		r, err := lock(ctx, tx, found.id)
		if err != nil {
			return err
		}
		if r.state == Finished {
			return conflict("Schedule %s has had its one run. `halley schedule run %[1]s` runs it again.", r.id)
		}
		return act(tx, r)
	})
	if err != nil {
		return Schedule{}, err
	}
	return s.Get(ctx, owner, found.id)
}

// Remove deletes a schedule with its files, grants and history, and cancels its
// run if one is open. The tasks of its runs stay.
func (s *Service) Remove(ctx context.Context, owner, id string) error {
	found, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return err
	}
	return s.holding(ctx, owner, found.id, func(r record) error {
		release, err := s.DB.HoldFiles(ctx)
		if err != nil {
			return err
		}
		defer release()
		ctx := context.WithoutCancel(ctx)
		last, err := s.openRun(ctx, r)
		if err == nil && last != nil {
			err = s.Tasks.Stop(ctx, owner, last.ID, "")
		}
		if err != nil {
			return err
		}
		// The files go first, so that none is ever left without a schedule to remove it by.
		if err := os.RemoveAll(s.folder(r.id)); err != nil {
			return err
		}
		defer s.turns.Delete(r.id)
		s.failedStarts.Delete(r.id)
		return s.DB.Write(ctx, func(tx store.Tx) error {
			_, err := tx.ExecContext(ctx, "DELETE FROM schedules WHERE id = $1", r.id)
			return errors.Join(err, policy.RevokeSchedule(ctx, tx, r.id), tx.ClearTimer(ctx, slotTimer, r.id), tx.ClearTimer(ctx, keepTimer, r.id))
		})
	})
}
