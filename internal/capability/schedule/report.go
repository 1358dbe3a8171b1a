package schedule

import (
	"context"

	"halley/internal/notify"
	"halley/internal/policy"
	"halley/internal/service"
	"halley/internal/store"
)

// Get returns how a schedule stands.
func (s *Service) Get(ctx context.Context, owner, id string) (Schedule, error) {
	r, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return Schedule{}, err
	}
	views, err := s.views(ctx, owner, []record{r})
	if err != nil {
		return Schedule{}, err
	}
	return views[0], nil
}

// List returns the owner's schedules, the newest first.
func (s *Service) List(ctx context.Context, owner string) ([]Schedule, error) {
	records, err := store.Collect(ctx, s.DB.Reader(), scanRecord, "SELECT "+recordColumns+" FROM schedules WHERE owner = $1 ORDER BY created DESC, id", owner)
	if err != nil {
		return nil, err
	}
	return s.views(ctx, owner, records)
}

func (s *Service) views(ctx context.Context, owner string, records []record) ([]Schedule, error) {
	given, err := policy.ListGrants(ctx, s.DB.Reader(), owner)
	if err != nil {
		return nil, err
	}
	grants := map[string][]string{}
	for _, one := range given {
		grants[one.Schedule] = append(grants[one.Schedule], one.Grant)
	}
	installed := service.Installed(s.Config)
	views := make([]Schedule, len(records))
	for i, r := range records {
		views[i] = Schedule{
			ID: r.id, Plan: r.Plan, State: r.state, Created: r.created, Next: r.slot.In(r.location()),
			Grants: append([]string{}, grants[r.id]...), Checked: r.checked, Fault: r.fault,
		}
		views[i].Options.To = nil
		for _, to := range r.Options.To {
			views[i].Options.To = append(views[i].Options.To, notify.Label(to))
		}
		if r.state == Active && !installed {
			views[i].Warning = service.Missing
		}
		runs, err := s.history(ctx, r, 1)
		if err != nil {
			return nil, err
		}
		if len(runs) > 0 {
			views[i].LastRun = &runs[0]
		}
	}
	return views, nil
}

// Runs returns a schedule's newest runs, the newest first.
func (s *Service) Runs(ctx context.Context, owner, id string, limit int) ([]Run, error) {
	r, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return nil, err
	}
	return s.history(ctx, r, limit)
}

func (s *Service) history(ctx context.Context, r record, limit int) ([]Run, error) {
	runs, err := s.storedRuns(ctx, r, limit)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		if run.Task == "" {
			continue
		}
		deliveries, err := s.Outbox.Deliveries(ctx, r.owner, run.Task)
		if err != nil {
			return nil, err
		}
		runs[i].Deliveries = append(run.Deliveries, deliveries...)
	}
	return runs, nil
}

// storedRuns takes the status and the cost from the task while that exists.
func (s *Service) storedRuns(ctx context.Context, r record, limit int) ([]Run, error) {
	zone := r.location()
	scan := func(from store.Row) (Run, error) {
		run := Run{Deliveries: []notify.Delivery{}}
		var due, started int64
		var spent store.Money
		err := from.Scan(&run.Number, &run.Task, &run.Cause, &due, &started, &run.Missed, &run.Status, &run.Reason, &spent)
		run.Due, run.Started, run.CostUSD = timeOf(due).In(zone), timeOf(started).In(zone), spent.USD()
		run.Late = run.late()
		return run, err
	}
	return store.Collect(ctx, s.DB.Reader(), scan, `
		SELECT r.number, r.task, r.cause, r.due, r.started, r.missed, COALESCE(t.status, r.status),
			CASE WHEN t.status = 'running' THEN '' ELSE r.reason END, COALESCE(t.spent, r.spent)
		FROM schedule_runs r LEFT JOIN tasks t ON t.id = r.task
		WHERE r.schedule = $1 ORDER BY r.number DESC LIMIT $2`, r.id, limit)
}
