package egress

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"halley/internal/store"
)

const (
	// keptEntries is how many of a task's newest requests the log keeps.
	keptEntries = 10_000
	// maxEntryText bounds each text of an entry.
	maxEntryText = 2000
	// storeEvery lets many requests share one transaction.
	storeEvery = 250 * time.Millisecond
	// taskPatience is how long entries wait for a task that is still being prepared.
	taskPatience = 30 * time.Minute
)

// Outcome is what became of a request.
type Outcome string

// The outcomes.
const (
	// Sent means that the server answered.
	Sent Outcome = "sent"
	// Held means that it needed consent. If it is sent later, that is another entry.
	Held    Outcome = "held"
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
	// Masked is a further entry for a request whose response held a secret.
	Masked Outcome = "masked"
)

// Exchange is one request of a task.
type Exchange struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Call    string    `json:"call,omitempty" doc:"The tool call that made the request."`
	Method  string    `json:"method"`
	URL     string    `json:"url"`
	Outcome Outcome   `json:"outcome" enum:"sent,held,refused,failed,masked"`
	Status  int       `json:"status,omitempty" doc:"The server's HTTP status."`
	Detail  string    `json:"detail,omitempty" doc:"Why it was refused or failed, or what was masked."`
	Secrets []string  `json:"secrets,omitempty" doc:"The names of the secrets that were added."`
}

// Traffic returns the logged requests of the task whose id begins with prefix,
// the oldest first.
func (p *Proxy) Traffic(ctx context.Context, owner, prefix string) ([]Exchange, error) {
	task, err := p.traffic.db.FindTask(ctx, owner, prefix)
	if err != nil {
		return nil, err
	}
	if err := p.traffic.flush(ctx); err != nil {
		return nil, err
	}
	return store.Collect(ctx, p.traffic.db.Reader(), scanEntry,
		"SELECT seq, at, call_id, method, url, outcome, status, detail, secrets FROM traffic WHERE task = $1 ORDER BY seq", task.ID)
}

func scanEntry(from store.Row) (e Exchange, err error) {
	var at int64
	var secrets string
	err = from.Scan(&e.Seq, &at, &e.Call, &e.Method, &e.URL, &e.Outcome, &e.Status, &e.Detail, &secrets)
	e.Time, e.Secrets = time.UnixMicro(at).UTC(), strings.Fields(secrets)
	return e, err
}

func (p *Proxy) logFailure(ctx context.Context, origin Origin, entry Exchange, err error) {
	entry.Outcome, entry.Detail = Failed, err.Error()
	if isRefusal(err) {
		entry.Outcome = Refused
	}
	p.log(ctx, origin, entry)
}

func (p *Proxy) log(ctx context.Context, origin Origin, entry Exchange) {
	if origin.Task == "" {
		return
	}
	// A vault that cannot be opened has given out nothing that could be masked.
	masker, _ := p.secrets.Masker(context.WithoutCancel(ctx), origin.Owner)
	for _, text := range []*string{&entry.Method, &entry.URL, &entry.Detail} {
		// PostgreSQL takes only UTF-8 without NUL.
		*text = strings.ReplaceAll(shorten(masker.String(*text), maxEntryText), "\x00", "")
	}
	entry.Time, entry.Call = p.cfg.Now(), origin.Call
	p.traffic.add(origin.Task, entry)
}

// shorten returns valid UTF-8 that holds on to no more of the text than it shows.
func shorten(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// trafficLog stores entries in batches.
type trafficLog struct {
	db *store.Store
	// storing keeps batches in order.
	storing sync.Mutex

	mu      sync.Mutex
	waiting map[string][]Exchange
	timer   *time.Timer
	closed  bool
}

func (l *trafficLog) add(task string, entry Exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keepLocked(task, append(l.waiting[task], entry))
	if l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(storeEvery, func() {
			if err := l.flush(context.Background()); err != nil {
				slog.Warn("cannot store the log of requests", "error", err)
			}
		})
	}
}

func (l *trafficLog) keepLocked(task string, entries []Exchange) {
	if l.waiting == nil {
		l.waiting = map[string][]Exchange{}
	}
	l.waiting[task] = entries[max(len(entries)-keptEntries, 0):]
}

// flush stores what waits. What cannot be stored yet waits for the next flush.
func (l *trafficLog) flush(ctx context.Context) error {
	l.storing.Lock()
	defer l.storing.Unlock()
	l.mu.Lock()
	batch := l.waiting
	if l.timer != nil {
		l.timer.Stop()
	}
	l.waiting, l.timer = nil, nil
	l.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}

	stored := map[string]bool{}
	err := l.db.Write(ctx, func(tx store.Tx) (err error) {
		for task, entries := range batch {
			if stored[task], err = insertEntries(ctx, tx, task, entries); err != nil {
				return err
			}
		}
		return nil
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	for task, entries := range batch {
		if err != nil || !stored[task] && l.db.Now().Sub(entries[len(entries)-1].Time) < taskPatience {
			l.keepLocked(task, append(entries, l.waiting[task]...))
		}
	}
	return err
}

// insertEntries reports whether the task exists.
func insertEntries(ctx context.Context, tx store.Tx, task string, entries []Exchange) (bool, error) {
	var owner string
	var seq int64
	found, err := store.Collect(ctx, tx, func(row store.Row) (bool, error) { return true, row.Scan(&owner, &seq) },
		"SELECT owner, (SELECT COALESCE(MAX(seq), 0) FROM traffic WHERE task = $1) FROM tasks WHERE id = $1", task)
	if err != nil || len(found) == 0 {
		return false, err
	}
	for _, e := range entries {
		seq++
		if _, err := tx.ExecContext(ctx, `INSERT INTO traffic (task, seq, owner, at, call_id, method, url, outcome, status, detail, secrets)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
			task, seq, owner, e.Time.UnixMicro(), e.Call, e.Method, e.URL, string(e.Outcome), e.Status, e.Detail, strings.Join(e.Secrets, " ")); err != nil {
			return false, err
		}
	}
	_, err = tx.ExecContext(ctx, "DELETE FROM traffic WHERE task = $1 AND seq <= $2", task, seq-keptEntries)
	return true, err
}

func (l *trafficLog) close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	return l.flush(context.Background())
}
