package notify

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"halley/internal/config"
	"halley/internal/store"
	"halley/internal/tool"
)

const (
	// attemptLimit leaves time for the largest mail on a slow line.
	attemptLimit = 3 * time.Minute
	// silenceLimit is how long a server may take to connect, or to begin its reply.
	silenceLimit = 30 * time.Second
	longestPause = 8 * time.Hour
	detailBytes  = 600
)

// pauses follow the failed attempts, and span about a day. A refusal is tried
// again as well, since a password or a quota can be mended meanwhile.
var pauses = []time.Duration{
	5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, longestPause, longestPause,
}

// progress is what an attempt has achieved, even if it fails.
type progress struct {
	// parts counts the messages that have arrived.
	parts int
	// note says what the server did not take.
	note string
}

// Deliver makes one attempt at the first due delivery of the timer's destination.
func (o *Outbox) Deliver(ctx context.Context, timer store.Timer) error {
	due, err := store.Collect(ctx, o.db.Reader(), scanRecord,
		selectRecords+" WHERE lane = $1 AND status = $2 AND due <= $3 ORDER BY created, id LIMIT 1", timer.Key, Pending, o.db.Now().UnixMicro())
	if err != nil {
		return err
	}
	var about content
	for i := range due {
		if about, err = o.attempt(ctx, &due[i]); err != nil {
			return err
		}
	}
	// What was sent is recorded even while the server stops.
	ctx = context.WithoutCancel(ctx)
	return o.db.Write(ctx, func(tx store.Tx) error {
		for _, r := range due {
			if err := r.save(ctx, tx); err != nil {
				return err
			}
			if r.Status == Failed {
				if err := o.postFailure(ctx, tx, r, about); err != nil {
					return err
				}
			}
		}
		return arm(ctx, tx, timer.Owner, timer.Key)
	})
}

// attempt changes r by how it went. Its errors are not the destination's.
func (o *Outbox) attempt(ctx context.Context, r *record) (about content, err error) {
	about, wanted, err := o.load(ctx, r.ID)
	if err != nil || !wanted {
		r.Status, r.Detail = Withdrawn, ""
		return about, err
	}
	done := progress{parts: r.parts}
	err = o.send(ctx, r.destination, &done, func(to destination) (message, error) { return o.compose(ctx, *r, about, to) })
	r.parts = done.parts
	if stopping := err != nil && ctx.Err() != nil; stopping { // which counts as no attempt.
		return about, nil
	}
	r.Attempts++
	switch {
	case err == nil:
		r.Status, r.Detail = Sent, done.note
	case r.Attempts > len(pauses):
		r.Status, r.Detail = Failed, err.Error()
		slog.Error("a notification was given up", "delivery", r.ID, "to", r.To, "error", err)
	default:
		pause := pauses[r.Attempts-1]
		if failure, ok := errors.AsType[*sendError](err); ok {
			pause = min(max(pause, failure.retryAfter), longestPause)
		}
		r.Detail, r.Next = err.Error(), o.db.Now().Add(pause)
	}
	return about, nil
}

// load reads what a delivery says, and whether that is still worth saying.
func (o *Outbox) load(ctx context.Context, id string) (about content, wanted bool, err error) {
	var encoded []byte
	if err = o.db.Reader().QueryRowContext(ctx, "SELECT content FROM deliveries WHERE id = $1", id).Scan(&encoded); err == nil {
		err = json.Unmarshal(encoded, &about)
	}
	wanted = err == nil
	if wanted && about.Request != nil {
		err = o.db.Reader().QueryRowContext(ctx, "SELECT NOT settled FROM requests WHERE id = $1", about.Request.ID).Scan(&wanted)
	}
	if errors.Is(err, sql.ErrNoRows) { // Its task has just been removed.
		return about, false, nil
	}
	return about, wanted, err
}

// sendError is a failed attempt, in words that hold no credential.
type sendError struct {
	message    string
	retryAfter time.Duration
}

func (e *sendError) Error() string { return e.message }

func (o *Outbox) send(ctx context.Context, address string, done *progress, compose func(destination) (message, error)) error {
	to, err := resolve(o.cfg, address)
	var m message
	if err == nil {
		m, err = compose(to)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, attemptLimit)
		defer cancel()
		switch to.Channel {
		case config.ByEmail:
			err = o.sendMail(ctx, to, m)
		case config.ByNtfy:
			err = o.sendNtfy(ctx, to, m, done)
		case config.ByWebhook:
			err = o.sendWebhook(ctx, to, m)
		}
	}
	done.note = line(to.redact(done.note), detailBytes)
	if err == nil {
		return nil
	}
	failure := &sendError{message: line(to.redact(err.Error()), detailBytes)}
	if refused, ok := errors.AsType[*refusal](err); ok {
		failure.retryAfter = refused.retryAfter
	}
	return failure
}

// postFailure tells the user's other destinations of a delivery that was given up.
func (o *Outbox) postFailure(ctx context.Context, tx store.Tx, r record, about content) error {
	others := slices.DeleteFunc(slices.Concat(about.To, o.cfg.Notify.To), func(to string) bool { return strings.TrimSpace(to) == r.destination })
	if len(others) == 0 || about.Undelivered != "" {
		return nil
	}
	return o.post(ctx, tx, Notification{
		Owner: r.owner, To: others, Kind: Failure, Schedule: r.Schedule, Series: "undelivered " + r.lane,
		Title: "Not delivered to " + r.To,
		Text: fmt.Sprintf("Halley has given up on a notification after %d attempts. %s\n\nOnce that is mended, `halley notify retry %s` sends it. `halley notify list` shows any others.",
			r.Attempts, r.Detail, r.ID),
	}, content{Undelivered: r.ID})
}

// Probe is how a test message to one destination went.
type Probe struct {
	To    string `json:"to"`
	Sent  bool   `json:"sent"`
	Error string `json:"error,omitempty"`
}

// Try sends a test message at once, and once, to each destination. Given none,
// it tries all that the settings have.
func (o *Outbox) Try(ctx context.Context, to []string) ([]Probe, error) {
	if err := Check(o.cfg, to); err != nil {
		return nil, err
	}
	if len(to) == 0 {
		to = slices.Clone(o.cfg.Notify.To)
		for name := range o.cfg.Notify.Destinations {
			to = append(to, name)
		}
	}
	if to = recipients(o.cfg, to, Test); len(to) == 0 {
		return nil, &tool.InputError{Message: "There is nowhere to send a test. Give a mail address, ntfy:TOPIC or a URL, or set `to` under [notify] in config.toml."}
	}
	probes := make([]Probe, len(to))
	var sending sync.WaitGroup
	for i, address := range to {
		sending.Go(func() {
			err := o.send(ctx, address, &progress{}, func(destination) (message, error) {
				return message{ID: store.NewID(), Kind: Test, Time: o.db.Now(), Title: "A test from Halley", Body: "Halley's notifications reach you here."}, nil
			})
			if probes[i] = (Probe{To: Label(address), Sent: err == nil}); err != nil {
				probes[i].Error = err.Error()
			}
		})
	}
	sending.Wait()
	return probes, nil
}
