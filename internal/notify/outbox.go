package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/vault"
)

// TimerKind is the kind of the timers that Deliver handles.
const TimerKind = "notify"

const (
	// requestGrace lets a request that is settled at once go untold.
	requestGrace = 3 * time.Second
	// keepFor is how long a finished delivery stays that has no task to go with.
	keepFor = 90 * 24 * time.Hour
	// A title is masked before it is cut to be shown, so more of it is stored.
	storedTitleBytes, titleBytes = 2000, 120
)

// Outbox stores notifications and delivers them.
type Outbox struct {
	cfg   *config.Config
	db    *store.Store
	vault *vault.Vault
}

// New returns an outbox that masks the vault's secrets in all that it sends.
func New(cfg *config.Config, db *store.Store, secrets *vault.Vault) *Outbox {
	return &Outbox{cfg: cfg, db: db, vault: secrets}
}

// Post stores a notification for each of its destinations. They are sent if tx
// is committed.
func (o *Outbox) Post(ctx context.Context, tx store.Tx, notification Notification) error {
	return o.post(ctx, tx, notification, content{})
}

// Prepare refuses a task with a destination that cannot work. A schedule's were
// checked when it was added: its run goes ahead, and the delivery waits.
func (o *Outbox) Prepare(_ context.Context, _, _ string, options event.Options) (briefing string, err error) {
	if options.Schedule == "" {
		err = Check(o.cfg, options.To)
	}
	if len(options.To) > 0 && len(recipients(o.cfg, options.To, Result)) > 0 {
		briefing = "Halley itself sends your final answer, with the files in outputs/, to where the user asked for it. You need not send it."
	}
	return briefing, err
}

// Observe posts the ending of a task, or a request that it opens.
func (o *Outbox) Observe(ctx context.Context, tx store.Tx, task store.Task, options event.Options, stored event.Event) error {
	if len(options.To)+len(o.cfg.Notify.To) == 0 {
		return nil
	}
	body, err := stored.Decode()
	if err != nil {
		return err
	}
	notification := Notification{Owner: task.Owner, To: options.To, Task: task.ID, Schedule: options.Schedule}
	switch body := body.(type) {
	case event.TaskEnded:
		notification.Kind, notification.Title = Failure, endingTitles[body.Status]+": "+task.Goal
		if body.Status == event.Done || body.Status == event.Partial && (body.Answer != "" || len(body.Files) > 0) {
			notification.Kind = Result
		} else if options.Schedule != "" && body.Reason != event.CancelledByUser {
			notification.Series = fmt.Sprint(body.Status, " ", options.Schedule)
		}
		return o.post(ctx, tx, notification, content{Ended: &body})
	case event.RequestOpened:
		notification.Kind, notification.Title = Request, requestTitles[body.Kind]+": "+task.Goal
		notification.Series = seriesOf(body, task.ID, options.Schedule)
		return o.post(ctx, tx, notification, content{Request: &body})
	}
	return nil
}

// seriesOf groups the requests that one trouble opens again and again: each time
// that a task tries by itself, or in each run of a schedule. That Halley has
// stopped trying is news.
func seriesOf(opened event.RequestOpened, task, schedule string) string {
	recurs := schedule != "" || !opened.Until.IsZero() || opened.Kind == event.Stuck && opened.Key != ""
	if opened.Call != "" || !recurs || opened.Kind != event.Stuck && opened.Kind != event.Budget {
		return ""
	}
	return fmt.Sprintf("%s %s %t %s", opened.Kind, opened.Key, opened.Until.IsZero(), cmp.Or(schedule, task))
}

func (o *Outbox) post(ctx context.Context, tx store.Tx, n Notification, about content) error {
	about.To, about.Text = n.To, n.Text
	encoded, err := json.Marshal(about)
	if err != nil {
		return err
	}
	now, due := tx.Now(), tx.Now()
	if about.Request != nil {
		due = due.Add(requestGrace)
	}
	for _, to := range recipients(o.cfg, n.To, n.Kind) {
		lane := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", n.Owner, to)))[:20]
		if said, err := saidToday(ctx, tx, lane, n.Series); err != nil {
			return err
		} else if said {
			continue
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO deliveries (id, owner, task, destination, lane, kind, title, schedule, series, content, status, created, updated, due)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $12, $13)`,
			store.NewID(), n.Owner, sql.NullString{String: n.Task, Valid: n.Task != ""}, to, lane, n.Kind, line(n.Title, storedTitleBytes),
			n.Schedule, n.Series, string(encoded), Pending, now.UnixMicro(), due.UnixMicro())
		if err != nil {
			return err
		}
		if err := arm(ctx, tx, n.Owner, lane); err != nil {
			return err
		}
	}
	if n.Task == "" {
		_, err = tx.ExecContext(ctx, "DELETE FROM deliveries WHERE task IS NULL AND status <> $1 AND updated < $2", Pending, now.Add(-keepFor).UnixMicro())
	}
	return err
}

func saidToday(ctx context.Context, tx store.Tx, lane, series string) (said bool, err error) {
	if series != "" {
		err = tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM deliveries WHERE lane = $1 AND series = $2 AND status <> $3 AND created > $4)",
			lane, series, Withdrawn, tx.Now().Add(-24*time.Hour).UnixMicro()).Scan(&said)
	}
	return said, err
}

// arm sets a lane's timer to its next delivery. With one timer for each
// destination, a server that hangs holds up only its own deliveries.
func arm(ctx context.Context, tx store.Tx, owner, lane string) error {
	// This locks the timer, so that the query sees what another transaction added.
	timer := store.Timer{Kind: TimerKind, Key: lane, Owner: owner, Due: tx.Now()}
	if err := tx.SetTimer(ctx, timer); err != nil {
		return err
	}
	var due sql.NullInt64
	if err := tx.QueryRowContext(ctx, "SELECT MIN(due) FROM deliveries WHERE lane = $1 AND status = $2", lane, Pending).Scan(&due); err != nil {
		return err
	}
	if !due.Valid {
		return tx.ClearTimer(ctx, TimerKind, lane)
	}
	timer.Due = time.UnixMicro(due.Int64)
	return tx.SetTimer(ctx, timer)
}

// HoldAll gives up every pending delivery. It is for a database that was put
// back from a backup, whose deliveries may have been sent since.
func HoldAll(ctx context.Context, tx store.Tx) error {
	_, err := tx.ExecContext(ctx, "UPDATE deliveries SET status = $1, detail = $2, updated = $3 WHERE status = $4",
		Failed, "It was restored from a backup, and may have been sent since that was made.", tx.Now().UnixMicro(), Pending)
	return err
}
