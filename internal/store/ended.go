package store

import (
	"context"
	"time"

	"halley/internal/event"
)

// OpenTasks returns the ids of every owner's tasks that have not ended.
func (tx Tx) OpenTasks(ctx context.Context) ([]string, error) {
	return Collect(ctx, tx, scanID, "SELECT id FROM tasks WHERE status IN ($1, $2)", event.Running, event.Waiting)
}

// EndedBefore returns the tasks that ended before a time, the oldest first, of
// one owner or for "" of all. It leaves out those whose files are still needed:
// for a notification on its way, or for a schedule's next run.
func (s *Store) EndedBefore(ctx context.Context, owner string, before time.Time) ([]Task, error) {
	return Collect(ctx, s.reader, scanTask, "SELECT "+taskColumns+` FROM tasks
		WHERE ($1 = '' OR owner = $1) AND status NOT IN ($2, $3) AND updated < $4
			AND id NOT IN (SELECT last_task FROM schedules WHERE unsaved)
			AND NOT EXISTS (SELECT 1 FROM deliveries WHERE task = tasks.id AND status = 'pending')
		ORDER BY updated`, owner, event.Running, event.Waiting, before.UnixMicro())
}
