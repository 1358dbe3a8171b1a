package schedule

import (
	"context"

	"halley/internal/store"
)

// PauseAll pauses every active schedule of every owner. After a restore, a slot
// that seems to have had no run may have had one.
func PauseAll(ctx context.Context, tx store.Tx) error {
	if _, err := tx.ExecContext(ctx, "UPDATE schedules SET state = $1, slot = 0 WHERE state = $2", Paused, Active); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "DELETE FROM timers WHERE kind = $1", slotTimer)
	return err
}
