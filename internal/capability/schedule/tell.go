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
	fullDisk      trouble = "The disk is full"
)

// tell reaches the user at most once a day about one trouble of one schedule.
func (s *Service) tell(ctx context.Context, tx store.Tx, r record, about trouble, text string) error {
	return s.Outbox.Post(ctx, tx, notify.Notification{
		Owner: r.owner, To: r.Options.To, Kind: notify.Failure, Schedule: r.id, Series: string(about) + " " + r.id,
		Title: string(about) + ": " + r.Goal, Text: text + "\n\n`halley schedule show " + r.id + "` says how the schedule stands.",
	})
}

// awaitRoom puts off a timer whose work met a full disk, and loses nothing.
func (s *Service) awaitRoom(ctx context.Context, r record, timer string) error {
	return s.DB.Write(ctx, func(tx store.Tx) error {
		if err := r.unchanged(ctx, tx); err != nil {
			return err
		}
		if err := tx.SetTimer(ctx, r.timer(timer, tx.Now().Add(tryAgain))); err != nil {
			return err
		}
		return s.tell(ctx, tx, r, fullDisk, "The disk that holds "+s.Config.Home+" has no room for a copy of the schedule's files. "+
			"Nothing is lost, and it goes on by itself once there is. `halley prune` and `halley rm` delete old tasks.")
	})
}
