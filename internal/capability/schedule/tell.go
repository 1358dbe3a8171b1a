package schedule

import (
	"context"

	"halley/internal/notify"
	"halley/internal/store"
)

// trouble is what a notification is about that no task would send.
type trouble string

const (
	missedRuns    trouble = "Missed runs"
	failedStart   trouble = "A run could not start"
	brokenWatcher trouble = "A watcher is failing"
	lostFiles     trouble = "Files were not kept"
)

// tell reaches the user at most once a day about one trouble of one schedule.
func (s *Service) tell(ctx context.Context, tx store.Tx, r record, about trouble, text string) error {
	return s.Outbox.Post(ctx, tx, notify.Notification{
		Owner: r.owner, To: r.Options.To, Kind: notify.Failure, Schedule: r.id, Series: string(about) + " " + r.id,
		Title: string(about) + ": " + r.Goal, Text: text + "\n\n`halley schedule show " + r.id + "` says how the schedule stands.",
	})
}
