package schedule

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"halley/internal/store"
)

// record is a row of the table of schedules.
type record struct {
	Plan
	id, owner string
	created   time.Time
	state     State
	// slot is the first time that has had no run.
	slot       time.Time
	lastTask   string
	unsaved    bool
	lastAnswer string
	checked    time.Time
	failures   int
	fault      string
}

const recordColumns = "id, owner, created, plan, state, slot, last_task, unsaved, last_answer, checked, failures, fault"

func scanRecord(from store.Row) (r record, err error) {
	var created, slot, checked int64
	var plan []byte
	err = from.Scan(&r.id, &r.owner, &created, &plan, &r.state, &slot, &r.lastTask, &r.unsaved, &r.lastAnswer, &checked, &r.failures, &r.fault)
	if err == nil {
		err = json.Unmarshal(plan, &r.Plan)
	}
	r.created, r.slot, r.checked = timeOf(created), timeOf(slot), timeOf(checked)
	return r, err
}

func find(ctx context.Context, from store.Querier, owner, id string) (record, error) {
	r, err := store.FindByPrefix(ctx, from, scanRecord, "SELECT "+recordColumns+" FROM schedules", owner, typedID(id))
	return r, unambiguous(err, id)
}

// lock returns a schedule, which no one else changes until the transaction
// ends. A task that is locked too must be locked first.
func lock(ctx context.Context, tx store.Tx, id string) (record, error) {
	records, err := store.Collect(ctx, tx, scanRecord, "UPDATE schedules SET slot = slot WHERE id = $1 RETURNING "+recordColumns, id)
	if err != nil {
		return record{}, err
	}
	if len(records) == 0 {
		return record{}, store.ErrNotFound
	}
	return records[0], nil
}

// setSlot makes a schedule active with that slot and its timer, or finished if
// the slot is zero.
func setSlot(ctx context.Context, tx store.Tx, r record, slot time.Time) error {
	if slot.IsZero() {
		return halt(ctx, tx, r, Finished)
	}
	if _, err := tx.ExecContext(ctx, "UPDATE schedules SET state = $2, slot = $3 WHERE id = $1", r.id, Active, slot.UnixMicro()); err != nil {
		return err
	}
	return tx.SetTimer(ctx, r.timer(slotTimer, slot))
}

func halt(ctx context.Context, tx store.Tx, r record, state State) error {
	if _, err := tx.ExecContext(ctx, "UPDATE schedules SET state = $2, slot = 0 WHERE id = $1", r.id, state); err != nil {
		return err
	}
	return tx.ClearTimer(ctx, slotTimer, r.id)
}

func (r record) timer(kind string, due time.Time) store.Timer {
	return store.Timer{Kind: kind, Key: r.id, Owner: r.owner, Due: due}
}

// timeOf takes 0 for no time.
func timeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// storable returns a text as PostgreSQL can hold it.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
