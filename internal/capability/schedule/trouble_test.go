package schedule_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/testkit/rig"
	"halley/internal/testkit/standin"
)

func TestARunOutlastsAModelThatIsDownAtItsSlot(t *testing.T) {
	t.Parallel()
	// The address is taken by a listener that speaks no TLS, so no connection is made.
	door := httptest.NewServer(http.NotFoundHandler())
	defer door.Close()
	down := &standin.Server{API: "anthropic", URL: "https://" + door.Listener.Addr().String()}
	w := newWorld(t, echoing(), rig.Provider("far", down, 200_000), "[roles]", `default = "far/large"`)
	id := w.add(object{"cron": "", "at": "2027-01-04 09:00", "on_request": "deny"})
	w.pass(time.Hour)
	w.has(w.task(w.runs(id, waiting)[0].Task, waiting).Reason, "Cannot reach far/large")
	far := w.cfg.Providers["far"]
	far.BaseURL = w.model.URL
	w.cfg.Providers["far"] = far
	w.downFor(time.Minute)
	w.runs(id, done)
}

func TestASlotWaitsAWhileForItsRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing())
	id := w.add(object{"repo": w.site.URL + "/gone.git"})
	w.pass(time.Hour)
	for range 9 {
		w.runs(id)
		w.pass(time.Minute)
	}
	w.runs(id, event.Failed)
	w.equal("notices", w.told("could not start"), 1)
}

func TestAMonthlyBudgetOfZeroSpendsNothingUntilItIsChanged(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, settings string) {
		w := newWorld(t, standin.Steps(standin.Reply{Text: "Done.", Usage: &standin.Usage{Input: 100_000}}), settings)
		id := w.add(object{"cron": "@hourly", "monthly_budget_usd": 0})
		amend := func(change object, status int) {
			w.call("POST /schedules/"+id+"/resume", change, status)
			w.settle()
		}
		w.pass(time.Hour)
		w.runs(id, waiting)
		w.equal("requests to the model", len(w.model.Requests()), 0)
		amend(object{"monthly_budget_usd": 1, "no_monthly_budget": true}, http.StatusUnprocessableEntity)
		amend(object{"no_monthly_budget": true}, http.StatusOK)
		w.runs(id, done)
		w.equal("the limit", w.schedule(id).MonthlyBudgetUSD, nil)

		amend(object{"monthly_budget_usd": 0.1}, http.StatusOK)
		w.pass(time.Hour)
		w.has(w.task(w.runs(id, done, waiting)[1].Task, waiting).Reason, "$0.10 of $0.10")
		amend(object{"monthly_budget_usd": 50}, http.StatusOK)
		w.runs(id, done, done)
	})
}

func TestATroubleOfEveryRunIsToldOnceADay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standin.Steps(standin.Fail(http.StatusNotFound, "model: large")))
	w.add(object{"cron": "@hourly", "goal": "Poor", "monthly_budget_usd": 0})
	w.add(object{"cron": "@hourly", "goal": "Denied", "budget_usd": 0, "on_request": "deny"})
	w.add(object{"cron": "@hourly", "goal": "Retired"})
	for i, pause := range []time.Duration{time.Hour, time.Hour, time.Hour, time.Hour, 25 * time.Hour} {
		w.pass(pause)
		w.pass(time.Minute)
		days := 1 + i/4
		w.equal(fmt.Sprint("notices at slot ", i),
			[]int{w.told("Out of budget: Poor"), w.told("Partly done: Denied"), w.told("Failed: Retired"), w.told("Cancelled: Poor")},
			[]int{days, days, days, min(i, days)})
	}
}
