package schedule_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/testkit/standin"
	"halley/internal/vault"
)

const successor = `
[models."lab/next"]
context = 200000
max_output = 4096
input_price = 1.0
output_price = 5.0
small = false
[roles]
default = ["lab/large", "lab/next"]
`

// reporter fetches the week's sales, and asks for a new token if that is refused.
func reporter(host func() string, retired *atomic.Bool) standin.Script {
	return func(request *standin.Request) standin.Reply {
		last := ""
		if results := request.Last().Results; len(results) > 0 {
			last = results[0].Text
		}
		switch {
		case retired.Load() && request.Model == "large":
			return standin.Fail(http.StatusNotFound, "model: large")
		case strings.Contains(last, "error: 401"):
			return standin.Use("request_secret", object{"name": "SALES_TOKEN", "host": host(), "reason": "The token has expired"})
		case strings.Contains(last, "weeks on file"):
			return standin.Say("The report is ready. " + last)
		}
		return bash(`curl -fsS http://` + host() + `/sales >> kept/sales.txt && cp kept/sales.txt outputs/report.txt && echo "$(wc -l < kept/sales.txt) weeks on file"`)
	}
}

func TestThirteenWeeksOfAWeeklyReport(t *testing.T) {
	t.Parallel()
	const first, second = "first-token-5d41402a", "second-token-7d793037"
	var host, valid atomic.Value
	var retired atomic.Bool
	w := newWorld(t, reporter(func() string { return host.Load().(string) }, &retired), successor)
	host.Store(w.site.Listener.Addr().String())
	valid.Store(first)
	w.pages.HandleFunc("GET /sales", func(response http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != fmt.Sprint("Bearer ", valid.Load()) {
			response.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintln(response, "sales up to", w.clock().Format(time.DateOnly))
	})
	w.must(w.Routes.Secrets.Set(t.Context(), "owner", vault.Secret{Name: "SALES_TOKEN", Host: host.Load().(string)}, first))
	id := w.add(object{"zone": "America/New_York"})
	newYork, _ := time.LoadLocation("America/New_York")
	slot := func(week int) time.Time { return time.Date(2027, 1, 4+7*(week-1), 9, 0, 0, 0, newYork) }

	for week := 1; week <= 13; week++ {
		untilSlot := slot(week).Sub(w.clock())
		switch week {
		case 3: // The machine is off at the time.
			w.downFor(untilSlot + 5*time.Hour)
		case 5:
			valid.Store(second)
			w.pass(untilSlot)
			w.pass(time.Minute)
			asking := w.schedule(id).LastRun.Task
			w.equal("requests told", w.told("The token has expired", "halley answer "+w.task(asking, waiting).Requests[0].ID), 1)
			w.downFor(day)
			w.decide(asking, "answer", second)
		case 7: // Halley is stopped as soon as the run has called its model.
			before := len(w.model.Requests())
			w.tick(untilSlot)
			w.until("the run has begun", func() bool { return len(w.model.Requests()) > before })
			w.downFor(0)
		case 9:
			retired.Store(true)
			fallthrough
		default:
			w.downFor(untilSlot / 2)
			w.pass(slot(week).Sub(w.clock()))
		}
	}

	for i, run := range w.runs(id, slices.Repeat([]event.Status{done}, 13)...) {
		week, report := i+1, fmt.Sprintf("The report is ready. %d weeks on file", i+1)
		w.equal(fmt.Sprint("week ", week), []any{run.Due.In(newYork), run.Late}, []any{slot(week), week == 3})
		w.has(w.task(run.Task, done).Answer, report)
		w.equal("times told", w.told(report, "report.txt"), 1)
		w.equal("undelivered", slices.ContainsFunc(run.Deliveries, func(d notify.Delivery) bool { return d.Status != notify.Sent }), false)
		w.equal(fmt.Sprint("the successor is used in week ", week), strings.Contains(w.log(run.Task), "lab/next"), week >= 9)
	}
	w.has(w.prompt(), "12 weeks on file")
	for _, request := range w.model.Requests() {
		w.equal("a model saw a token", strings.Contains(string(request.Body), first) || strings.Contains(string(request.Body), second), false)
	}
	w.equal("tokens sent to the user", w.told(first)+w.told(second), 0)
}
