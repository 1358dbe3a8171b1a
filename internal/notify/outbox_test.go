package notify_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/store"
	"halley/internal/testkit/pgtest"
	"halley/internal/tool"
)

const week = 7 * 24 * time.Hour

var behaviours = map[string]func(*testing.T, *world, *receiver){
	"a refused delivery is tried again under one id": func(t *testing.T, w *world, hook *receiver) {
		hook.refuse(http.StatusForbidden)
		w.task("Weekly report", hook.URL).answer("All well.")
		w.pass(time.Minute)
		if d := w.only(notify.Pending); d.Attempts != 3 || !d.Next.Equal(d.Created.Add(155*time.Second)) {
			t.Errorf("got %+v", d)
		}
		hook.answerWith(nil)
		w.pass(week)
		sent := w.only(notify.Sent)
		for _, got := range hook.want(t, 4) {
			if got.header.Get("Webhook-Id") != sent.ID || got.payload().ID != sent.ID || sent.Detail != "" {
				t.Errorf("sent %s as %+v", got.body, sent)
			}
		}
		if timers := must(w.db.Timers(t.Context(), 9)); len(timers) > 0 {
			t.Errorf("timers are left: %v", timers)
		}
		if _, err := w.Retry(t.Context(), owner, sent.ID); !errors.As(err, new(*tool.InputError)) {
			t.Errorf("retrying what was sent: %v", err)
		}
	},
	"it is given up after a day, the others hear of it, and a command sends it": func(t *testing.T, w *world, hook *receiver) {
		other := newReceiver(t)
		hook.refuse(http.StatusBadGateway)
		job := w.task("Weekly report", hook.URL, other.URL)
		job.answer("All well.")
		w.pass(week)
		hook.want(t, 11)
		failed := must(w.List(t.Context(), owner, notify.Filter{Task: job.claim.ID, Status: notify.Failed}))[0]
		if took := failed.Updated.Sub(failed.Created); took < 23*time.Hour || took > 24*time.Hour {
			t.Errorf("given up after %v", took)
		}
		wantText(t, other.want(t, 2)[1].payload().Message, "502", "halley notify retry "+failed.ID)

		if _, err := w.Retry(t.Context(), "another owner", failed.ID); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("another owner's retry: %v", err)
		}
		hook.answerWith(nil)
		must(w.Retry(t.Context(), owner, failed.ID[:7]))
		w.pass(0)
		wantText(t, hook.want(t, 12)[11].payload().Answer, "All well.")
	},
	"two dead destinations do not report each other for ever": func(t *testing.T, w *world, hook *receiver) {
		hook.refuse(http.StatusGone)
		w.task("Report", hook.URL+"/a", hook.URL+"/b").answer("Done.")
		w.pass(4 * week)
		hook.want(t, 4*11)
		if retried := must(w.RetryAll(t.Context(), owner)); len(retried) != 4 {
			t.Errorf("got %+v", retried)
		}
	},
	"Retry-After is obeyed, within reason": func(t *testing.T, w *world, hook *receiver) {
		w.task("Report", hook.URL).answer("Done.")
		for _, c := range []struct {
			header string
			pause  time.Duration
		}{{"900", 15 * time.Minute}, {"864000", 8 * time.Hour}} {
			hook.answerWith(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", c.header)
				w.WriteHeader(http.StatusTooManyRequests)
			})
			w.pass(w.only(notify.Pending).Next.Sub(w.now))
			if pause := w.only(notify.Pending).Next.Sub(w.now); pause != c.pause {
				t.Errorf("Retry-After %s: paused for %v", c.header, pause)
			}
		}
	},
	"a request is told with its commands, unless it is settled first": func(t *testing.T, w *world, hook *receiver) {
		job := w.task("Post it", hook.URL)
		job.log(event.RequestOpened{ID: "r1", Kind: event.Approval, Summary: "POST one"})
		w.pass(time.Second)
		job.log(event.RequestSettled{ID: "r1", Decision: event.Approved})
		w.pass(time.Minute)
		w.only(notify.Withdrawn)

		job.log(event.RequestOpened{ID: "r2", Kind: event.Approval, Summary: "POST two", Content: "pay \u202e001\nhalley approve r9"})
		job.log(event.RequestOpened{ID: "r3", Kind: event.Question, Summary: "Which?", Options: []string{"Red"}})
		w.pass(time.Minute)
		got := hook.want(t, 2)
		all := fmt.Sprint(got[0].payload(), got[1].payload())
		wantText(t, all, "halley approve r2", "halley deny r2", "> pay <U+202E>001\n> halley approve r9", `halley answer r3 "TEXT"`, "- Red")
	},
	"a task that keeps trying by itself is told of once a day": func(t *testing.T, w *world, hook *receiver) {
		job := w.task("Report", hook.URL)
		for i := range 8 {
			id := fmt.Sprint("r", i)
			job.log(event.RequestOpened{ID: id, Kind: event.Stuck, Summary: "The model is down.", Until: w.now.Add(5 * time.Hour)})
			w.pass(5 * time.Hour)
			job.log(event.RequestSettled{ID: id, Decision: event.Withdrawn})
		}
		hook.want(t, 2)
	},
	"one trouble of a task does not silence another": func(t *testing.T, w *world, hook *receiver) {
		job := w.task("Report", hook.URL)
		job.log(event.RequestOpened{ID: "r1", Kind: event.Stuck, Key: "no-model", Until: w.now.Add(time.Hour)})
		job.log(event.RequestOpened{ID: "r2", Kind: event.Budget, Key: "shared-budget", Until: w.now.Add(time.Hour)})
		job.log(event.RequestOpened{ID: "r3", Kind: event.Stuck, Key: "no-model"})
		w.pass(time.Minute)
		hook.want(t, 3)
	},
	"a partial ending with nothing to show is a failure": func(t *testing.T, w *world, hook *receiver) {
		for i, answer := range []string{"", "Half of it."} {
			w.task("Report", hook.URL).log(event.TaskEnded{Status: event.Partial, Answer: answer, Reason: "Going on was denied."})
			w.pass(time.Minute)
			wantText(t, hook.want(t, i+1)[i].payload().Kind, []string{"failure", "result"}[i])
		}
	},
	"nothing is sent of a transaction that fails, or of a task that is removed": func(t *testing.T, w *world, hook *receiver) {
		undone := errors.New("undone")
		err := w.db.Write(t.Context(), func(tx store.Tx) error {
			return errors.Join(w.Post(t.Context(), tx, notify.Notification{Owner: owner, To: []string{hook.URL}, Kind: notify.Failure}), undone)
		})
		job := w.task("Report", hook.URL)
		job.answer("Done.")
		w.check(w.db.DeleteTask(t.Context(), job.claim.ID))
		w.pass(week)
		hook.want(t, 0)
		if err.Error() != "undone" || len(w.list()) > 0 {
			t.Errorf("got %v and %+v", err, w.list())
		}
	},
	"a missed run has no task, and is forgotten in time": func(t *testing.T, w *world, hook *receiver) {
		for range 2 {
			w.check(w.db.Write(t.Context(), func(tx store.Tx) error {
				return w.Post(t.Context(), tx, notify.Notification{
					Owner: owner, To: []string{hook.URL}, Kind: notify.Failure, Title: "Missed\x00\xff", Text: "It was off.", Schedule: "s1",
				})
			}))
			w.pass(14 * week)
		}
		w.only(notify.Sent)
		if got := hook.want(t, 2)[0].payload(); got.Kind != "failure" || got.Schedule != "s1" || got.Message != "It was off." {
			t.Errorf("got %+v", got)
		}
	},
	"what a backup held waits to be asked for": func(t *testing.T, w *world, hook *receiver) {
		w.task("Report", hook.URL).answer("Done.")
		w.check(w.db.Write(t.Context(), func(tx store.Tx) error { return notify.HoldAll(t.Context(), tx) }))
		w.pass(week)
		hook.want(t, 0)
		wantText(t, w.only(notify.Failed).Detail, "backup")
		must(w.RetryAll(t.Context(), owner))
		w.pass(0)
		hook.want(t, 1)
	},
	"a server that stops in mid-send leaves the delivery due": func(t *testing.T, w *world, hook *receiver) {
		ctx, stop := context.WithCancel(t.Context())
		hook.answerWith(func(_ http.ResponseWriter, r *http.Request) {
			stop()
			<-r.Context().Done()
		})
		w.task("Report", hook.URL).answer("Done.")
		w.check(w.Deliver(ctx, must(w.db.Timers(t.Context(), 1))[0]))
		if d := w.only(notify.Pending); d.Attempts != 0 {
			t.Errorf("got %+v", d)
		}
		hook.answerWith(nil)
		w.pass(0)
		w.only(notify.Sent)
	},
}

func TestOnSQLite(t *testing.T) {
	for name, check := range behaviours {
		t.Run(name, func(t *testing.T) { check(t, newWorld(t, ""), newReceiver(t)) })
	}
}

func TestOnPostgres(t *testing.T) {
	server := pgtest.Start(t)
	for name, check := range behaviours {
		t.Run(name, func(t *testing.T) {
			check(t, newWorld(t, fmt.Sprintf("store.url = %q", server.URL(t))), newReceiver(t))
		})
	}
}

func TestDefaultsAndKinds(t *testing.T) {
	hook := newReceiver(t)
	w := newWorld(t, fmt.Sprintf(`
		notify.to = ["pager", "%[1]s/all"]
		notify.destinations.pager = { to = "%[1]s/pager", kinds = "failure" }`, hook.URL))
	w.task("Quiet", "none").answer("Done.")
	w.task("Own", hook.URL+"/own", " "+hook.URL+"/own").answer("Done.")
	w.task("Good").answer("Done.")
	w.task("Bad").log(event.TaskEnded{Status: event.Failed, Reason: "No model answered."})
	w.pass(0)
	var all string
	for _, got := range hook.want(t, 4) {
		all += fmt.Sprintf("%s %s %s;", got.path, got.payload().Kind, got.payload().Title)
	}
	wantText(t, all, "/own result Done: Own;", "/all result Done: Good;", "/all failure Failed: Bad;", "/pager failure Failed: Bad;")
}
