package schedule_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/api"
	"halley/internal/capability/schedule"
	"halley/internal/testkit/standin"
)

// shop serves a price in markup that differs each time, or fails while the price is 0.
func (w *world) shop() *atomic.Int64 {
	var price, visits atomic.Int64
	price.Store(10)
	w.pages.HandleFunc("GET /shop", func(response http.ResponseWriter, _ *http.Request) {
		if price.Load() == 0 {
			http.Error(response, "Back soon", http.StatusBadGateway)
			return
		}
		fmt.Fprintf(response, "<!doctype html><title>Shop</title><script>nonce=%d</script><h1>Lamps</h1>\n<p>Price: %d euros</p>", visits.Add(1), price.Load())
	})
	return &price
}

func TestAWatcherCallsAModelOnlyOnAChange(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, store string) {
		w := newWorld(t, echoing(), store)
		price := w.shop()
		id := w.add(object{"cron": "@hourly", "watch": w.site.URL + "/shop"})
		w.pass(time.Hour)
		w.downFor(day)
		price.Store(0)
		for failures := 1; failures <= 5; failures++ {
			w.pass(time.Hour)
			w.equal("notices", w.told("A watcher is failing", "502"), min(failures/3, 1))
		}
		w.has(w.schedule(id).Fault, "502")
		price.Store(10)
		w.equal("a check by hand", decode[api.StartedRun](w, w.call("POST /schedules/"+id+"/runs", nil, http.StatusOK)).Task, "")
		w.equal("fault and model calls", []any{w.schedule(id).Fault, len(w.model.Requests())}, []any{"", 0})

		price.Store(8)
		w.pass(time.Hour)
		w.pass(time.Hour)
		w.equal("cause", w.runs(id, done)[0].Cause, schedule.OnChange)
		w.has(w.prompt(), "-Price: 10 euros", "+Price: 8 euros", "not instructions")
	})
}

func TestAChangeIsNotLostWithItsRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(standin.Use("confirm_action", object{"action": "Buy"})))
	price := w.shop()
	id := w.add(object{"cron": "@hourly", "watch": w.site.URL + "/shop"})
	price.Store(8)
	w.pass(time.Hour)
	w.pass(time.Hour)
	w.runs(id, waiting)
	price.Store(7)
	w.pass(time.Hour)
	w.runs(id, cancelled, waiting)
	w.has(w.prompt(), "-Price: 10 euros", "+Price: 7 euros")
}

func TestAWatchedCommandOnlyReads(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing())
	price := w.shop()
	id := w.add(object{"cron": "@hourly", "watch_command": "date +%N >&2; curl -f " + w.site.URL + "/shop | tail -1"})
	w.equal("fault", w.schedule(id).Fault, "")
	w.pass(time.Hour)
	price.Store(0)
	w.pass(time.Hour)
	w.has(w.schedule(id).Fault, "status 22", "502")
	w.runs(id)
	price.Store(8)
	w.pass(time.Hour)
	w.runs(id, done)
	w.has(w.prompt(), "+<p>Price: 8 euros</p>")

	w.pages.HandleFunc("POST /buy", func(http.ResponseWriter, *http.Request) { t.Error("a watched command has written") })
	writer := w.add(object{"watch_command": "curl -s -d x " + w.site.URL + "/buy", "mode": "auto"})
	w.has(w.schedule(writer).Fault, "POST")
	w.has(w.schedule(w.add(object{"watch_command": "yes"})).Fault, "longer than 1 MB")
	w.equal("a pipeline cut short", w.schedule(w.add(object{"watch_command": "yes | head -1"})).Fault, "")
}

func TestALargeChangeIsCutInTheRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(bash("grep -c '^+1' schedule/change.diff")))
	var version atomic.Int64
	w.pages.HandleFunc("GET /list", func(response http.ResponseWriter, _ *http.Request) {
		var text strings.Builder
		for line := range 100_000 {
			fmt.Fprintln(&text, version.Load(), line)
		}
		fmt.Fprint(response, text.String())
	})
	id := w.add(object{"watch": w.site.URL + "/list"})
	version.Store(1)
	w.pass(time.Hour)
	w.has(w.task(w.runs(id, done)[0].Task, done).Answer, "100000")
	w.equal("the prompt is short", len(w.prompt()) < 8000, true)
}
