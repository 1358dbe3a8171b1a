package notify

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"halley/internal/store"
	"halley/internal/tool"
)

// record is a delivery with what the user is not shown.
type record struct {
	Delivery
	owner, destination, lane, fullTitle string
	parts                               int
}

const selectRecords = `SELECT id, owner, COALESCE(task, ''), schedule, destination, lane, kind, title, status, attempts, parts, detail, created, updated, due
	FROM deliveries`

func scanRecord(from store.Row) (record, error) {
	var r record
	var created, updated, due int64
	err := from.Scan(&r.ID, &r.owner, &r.Task, &r.Schedule, &r.destination, &r.lane, &r.Kind, &r.fullTitle,
		&r.Status, &r.Attempts, &r.parts, &r.Detail, &created, &updated, &due)
	r.To, r.Title = Label(r.destination), cut(r.fullTitle, titleBytes)
	r.Created, r.Updated = time.UnixMicro(created).UTC(), time.UnixMicro(updated).UTC()
	if r.Status == Pending {
		r.Next = time.UnixMicro(due).UTC()
	}
	return r, err
}

func (r record) save(ctx context.Context, tx store.Tx) error {
	_, err := tx.ExecContext(ctx, "UPDATE deliveries SET status = $2, attempts = $3, parts = $4, detail = $5, updated = $6, due = $7 WHERE id = $1",
		r.ID, r.Status, r.Attempts, r.parts, r.Detail, tx.Now().UnixMicro(), r.Next.UnixMicro())
	return err
}

// Filter chooses deliveries. An empty field chooses all.
type Filter struct {
	// Task is a whole id.
	Task   string
	Status Status
	Limit  int
}

// List returns the owner's deliveries, the newest first.
func (o *Outbox) List(ctx context.Context, owner string, filter Filter) ([]Delivery, error) {
	query, args := selectRecords+" WHERE owner = $1 AND ($2 = '' OR status = $2)", []any{owner, filter.Status, filter.Limit}
	if filter.Limit == 0 {
		args[2] = math.MaxInt32
	}
	if filter.Task != "" {
		query, args = query+" AND task = $4", append(args, filter.Task)
	}
	records, err := store.Collect(ctx, o.db.Reader(), scanRecord, query+" ORDER BY created DESC, destination, id LIMIT $3", args...)
	return shown(records), err
}

// Deliveries returns those of one task, the newest first.
func (o *Outbox) Deliveries(ctx context.Context, owner, task string) ([]Delivery, error) {
	if task == "" {
		return []Delivery{}, nil
	}
	return o.List(ctx, owner, Filter{Task: task})
}

func shown(records []record) []Delivery {
	deliveries := make([]Delivery, len(records))
	for i, r := range records {
		deliveries[i] = r.Delivery
	}
	return deliveries
}

// Retry has the one delivery whose id begins with prefix tried now, and then as
// often as a new one.
func (o *Outbox) Retry(ctx context.Context, owner, prefix string) (Delivery, error) {
	var delivery Delivery
	err := o.db.Write(ctx, func(tx store.Tx) error {
		found, err := store.FindByPrefix(ctx, tx, scanRecord, selectRecords, owner, strings.ToLower(strings.TrimSpace(prefix)))
		switch {
		case errors.Is(err, store.ErrAmbiguous):
			return &tool.InputError{Message: fmt.Sprintf("More than one id begins with %q. Give more of it.", prefix)}
		case err != nil:
			return err
		case found.Status == Sent || found.Status == Withdrawn:
			return &tool.InputError{Message: fmt.Sprintf("Notification %s was %s, so there is nothing to try again.", found.ID, found.Status)}
		}
		records := []record{found}
		err = requeue(ctx, tx, records)
		delivery = records[0].Delivery
		return err
	})
	return delivery, err
}

// RetryAll is Retry for every delivery that has failed at least once.
func (o *Outbox) RetryAll(ctx context.Context, owner string) ([]Delivery, error) {
	var records []record
	err := o.db.Write(ctx, func(tx store.Tx) (err error) {
		records, err = store.Collect(ctx, tx, scanRecord,
			selectRecords+" WHERE owner = $1 AND (status = $2 OR status = $3 AND attempts > 0) ORDER BY destination, created", owner, Failed, Pending)
		if err != nil {
			return err
		}
		return requeue(ctx, tx, records)
	})
	return shown(records), err
}

func requeue(ctx context.Context, tx store.Tx, records []record) error {
	now := tx.Now()
	for i := range records {
		r := &records[i]
		r.Status, r.Attempts, r.Next, r.Updated = Pending, 0, now, now
		// One that has been sent meanwhile stays sent.
		_, err := tx.ExecContext(ctx, "UPDATE deliveries SET status = $2, attempts = 0, updated = $3, due = $3 WHERE id = $1 AND status <> $4",
			r.ID, Pending, now.UnixMicro(), Sent)
		if err != nil {
			return err
		}
		if err := arm(ctx, tx, r.owner, r.lane); err != nil {
			return err
		}
	}
	return nil
}
