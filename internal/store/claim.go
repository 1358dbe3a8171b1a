package store

import (
	"context"
	"errors"
	"time"

	"halley/internal/event"
)

// ErrClaimLost says that a task was removed, or claimed by a later activation.
var ErrClaimLost = errors.New("the claim on the task is lost")

// Claim is the right to append to a task's log.
type Claim struct {
	// Task is as it stood when it was claimed.
	Task
	Epoch int64
	// Deaths counts the activations before this one that died in a row without
	// appending anything.
	Deaths int
}

// Batch is what an activation stores at one stroke.
type Batch struct {
	Events []event.Event
	// Opened and Settled are the requests that the events open and close.
	Opened  []event.RequestOpened
	Settled []string
	Charges []Charge
	// Taken is the last place of the inbox that the events account for, or 0.
	Taken int64
	// Seq and Spent are the task's totals after the batch.
	Seq   int64
	Spent Money
	// Also, if set, does more in the same transaction.
	Also func(Tx) error
	// Release, if set, gives up the claim, provided that the inbox is empty.
	Release *Release
}

// Release is how a task is left.
type Release struct {
	Status event.Status
	// WakeAt sets the task's timer, or clears it if zero.
	WakeAt time.Time
}

// Claim takes a running task for a node, and voids any earlier claim. It
// returns ErrNotFound if the task has nothing to do.
func (s *Store) Claim(ctx context.Context, task, node string) (Claim, error) {
	var claim Claim
	err := s.Write(ctx, func(tx Tx) error {
		// What a dead activation had reserved may have been billed, so it all counts.
		err := tx.QueryRowContext(ctx, `
			UPDATE tasks SET
				deaths = CASE WHEN holder <> '' AND seq = claimed_seq THEN deaths + 1 ELSE 0 END,
				spent = (SELECT COALESCE(SUM(amount), 0) FROM ledger WHERE task = $1),
				holder = $2, epoch = epoch + 1, claimed_seq = seq
			WHERE id = $1 AND status = $3 RETURNING epoch, deaths`,
			task, node, event.Running).Scan(&claim.Epoch, &claim.Deaths)
		if err != nil {
			return notFound(err)
		}
		claim.Task, err = tx.LockTask(ctx, task)
		return err
	})
	return claim, err
}

const advanceTask = "UPDATE tasks SET seq = $3, spent = $4, updated = $5 WHERE id = $1 AND epoch = $2 AND holder <> ''"

// Append stores a batch if the claim still holds, and reports whether it also
// released the claim.
func (s *Store) Append(ctx context.Context, claim Claim, batch Batch) (released bool, err error) {
	err = s.Write(ctx, func(tx Tx) error {
		held, err := tx.changed(ctx, advanceTask, claim.ID, claim.Epoch, batch.Seq, batch.Spent, tx.Now().UnixMicro())
		if err != nil {
			return err
		}
		if !held {
			return ErrClaimLost
		}
		if err := tx.appendBatch(ctx, claim.Task, batch); err != nil || batch.Release == nil {
			return err
		}
		released, err = tx.release(ctx, claim.Task, *batch.Release)
		return err
	})
	return released && err == nil, err
}

func (tx Tx) appendBatch(ctx context.Context, task Task, batch Batch) error {
	for _, e := range batch.Events {
		if err := tx.insert(ctx, insertEvent, task.Owner, e); err != nil {
			return err
		}
	}
	for _, request := range batch.Opened {
		if err := tx.openRequest(ctx, task, request); err != nil {
			return err
		}
	}
	for _, id := range batch.Settled {
		if _, err := tx.SettleRequest(ctx, id); err != nil {
			return err
		}
	}
	for _, charge := range batch.Charges {
		if err := tx.enter(ctx, task, charge); err != nil {
			return err
		}
	}
	if batch.Also != nil {
		if err := batch.Also(tx); err != nil {
			return err
		}
	}
	if batch.Taken == 0 {
		return nil
	}
	_, err := tx.ExecContext(ctx, "DELETE FROM inbox WHERE task = $1 AND seq <= $2", task.ID, batch.Taken)
	return err
}

func (tx Tx) release(ctx context.Context, task Task, release Release) (bool, error) {
	// A task that stays running will be claimed again, whatever its inbox holds.
	released, err := tx.changed(ctx, `
		UPDATE tasks SET holder = '', status = $2
		WHERE id = $1 AND ($3 OR NOT EXISTS (SELECT 1 FROM inbox WHERE task = $1))`,
		task.ID, release.Status, release.Status == event.Running)
	if err != nil || !released {
		return false, err
	}
	if release.WakeAt.IsZero() {
		return true, tx.ClearTimer(ctx, WakeTimer, task.ID)
	}
	return true, tx.SetTimer(ctx, Timer{Kind: WakeTimer, Key: task.ID, Owner: task.Owner, Due: release.WakeAt})
}
