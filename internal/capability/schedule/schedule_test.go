package schedule_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/api"
	"halley/internal/capability/schedule"
	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/store"
	"halley/internal/task"
	"halley/internal/testkit/standin"
)

const (
	done      = event.Done
	waiting   = event.Waiting
	cancelled = event.Cancelled
)

func TestDownAcrossThreeSlots(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, store string) {
		w := newWorld(t, echoing(), store)
		id := w.add(nil)
		w.pass(time.Hour)
		w.downFor(3*week + day)
		runs := w.runs(id, done, done)
		w.equal("the first run is late", runs[0].Late, false)
		w.equal("the catch-up", []any{runs[1].Late, runs[1].Missed, runs[1].Due}, []any{true, 2, epoch.Add(3*week + time.Hour)})
		w.has(w.prompt(), "It is late", "The 2 slots from Mon 2027-01-11 09:00")
		w.equal("notices", w.told("Missed runs", runs[1].Task), 1)
		w.equal("next", w.schedule(id).Next, epoch.Add(4*week+time.Hour))
		w.downFor(0)
		w.runs(id, done, done)
	})
}

func TestNeverTwoRunsAtOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, store string) {
		finish := make(chan struct{})
		w := newWorld(t, func(request *standin.Request) standin.Reply {
			select {
			case <-finish:
			case <-request.Gone:
			}
			return standin.Say("Done.")
		}, store)
		id := w.add(nil)
		for _, d := range []time.Duration{time.Hour, week, week} {
			w.tick(d)
			w.until("the slot is dealt with", func() bool { return w.count("SELECT COUNT(*) FROM timers WHERE due <= $1", w.now.Load()) == 0 })
			w.runs(id, event.Running)
		}
		w.has(string(w.call("POST /schedules/"+id+"/runs", nil, http.StatusConflict)), "still running")
		close(finish)
		w.settle()
		w.equal("missed", w.runs(id, done, done)[1].Missed, 1)
	})
}

func TestAWaitingRunGivesWay(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, store string) {
		w := newWorld(t, echoing(standin.Use("confirm_action", object{"action": "Send the report"})), store)
		id := w.add(nil)
		w.pass(time.Hour)
		stale := w.task(w.runs(id, waiting)[0].Task, waiting).Requests[0]
		w.pass(week)
		runs := w.runs(id, cancelled, waiting)
		w.has(runs[0].Reason, "has given way")
		w.equal("notices", w.told("has given way", runs[0].Task), 1)
		w.call("POST /requests/"+stale.ID+"/approve", nil, http.StatusConflict)

		w.call("DELETE /schedules/"+id, nil, http.StatusNoContent)
		w.pass(week)
		w.task(runs[1].Task, cancelled)
		w.equal("tasks", w.count("SELECT COUNT(*) FROM tasks"), 2)
		w.equal("busy", w.Busy(t.Context()), false)
	})
}

func TestASlotWaitsForARunThatSleepsBriefly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(waitFor(object{"seconds": 90})))
	id := w.add(object{"cron": "* * * * *"})
	w.pass(time.Minute)
	w.pass(time.Minute)
	w.runs(id, waiting)
	w.pass(30 * time.Second)
	w.runs(id, done, waiting)
}

func TestARefusedDeliveryDoesNotRunTheTaskAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing())
	id := w.add(object{"to": []string{w.inbox.URL + "/private-path"}})
	w.refusing.Store(true)
	w.pass(time.Hour)
	delivery := w.runs(id, done)[0].Deliveries[0]
	w.equal("the delivery", []any{delivery.Status, delivery.Attempts}, []any{notify.Pending, 1})
	w.refusing.Store(false)
	w.downFor(time.Hour)
	w.equal("the delivery", w.runs(id, done)[0].Deliveries[0].Status, notify.Sent)
	w.equal("model calls and results", []int{len(w.model.Requests()), w.told("Done.")}, []int{1, 1})
	w.equal("a list shows the URL's path", strings.Contains(string(w.call("GET /schedules", nil, http.StatusOK)), "private-path"), false)
}

var everyDay = standin.Use("schedule_cron", object{"goal": "Check the news every day", "cron": "0 7 * * *", "zone": "Europe/Paris"})

func (w *world) schedules() []schedule.Schedule {
	w.Helper()
	return decode[api.ScheduleList](w, w.call("GET /schedules", nil, http.StatusOK)).Schedules
}

func TestARunCannotScheduleWithoutConsent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(everyDay))
	id := w.add(object{"goal": "Check the news every day", "mode": "auto", "allow": []string{"schedule_cron"}})
	w.pass(time.Hour)
	w.has(w.decide(w.runs(id, waiting)[0].Task, "deny", "").Summary, "0 7 * * * in Europe/Paris")
	w.runs(id, done)
	w.equal("schedules", len(w.schedules()), 1)
}

func TestAnAgentsScheduleGetsLimitsAndNoPermissions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(standin.Use("schedule_cron", object{"goal": "Later", "cron": "daily"}), everyDay))
	w.has(w.task(w.start(object{"goal": "Set it up", "mode": "read-only"}), done).Answer, "not a cron expression", "read-only")
	asking := w.start(object{"goal": "Set it up", "budget_usd": 2})
	w.equal("schedules before consent", len(w.schedules()), 0)
	w.downFor(time.Hour)
	w.has(w.decide(asking, "approve", "").Content, "$2.00 a month", "Check the news every day")
	w.has(w.task(asking, done).Answer, "Tue 2027-01-05 07:00:00 CET")
	w.has(w.log(asking), "halley service install")
	w.pass(time.Second)

	trusted := w.start(object{"goal": "Set it up", "mode": "auto", "allow": []string{"example.com"}, "budget_usd": 3})
	all := w.schedules()
	w.equal("schedules", len(all), 2)
	w.equal("the schedule", []any{all[0].Parent, all[0].Options.Mode, all[0].Grants, all[0].Options.Allow, *all[0].MonthlyBudgetUSD}, []any{trusted, event.Ask, "[]", "[]", 3})
}

func TestOneOffsAndPauses(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, settings string) {
		w := newWorld(t, echoing(), settings)
		once, weekly := w.add(object{"cron": "", "at": "2027-01-05 09:00", "zone": "Asia/Tokyo"}), w.add(nil)
		w.call("POST /schedules/"+weekly[:6]+"/pause", nil, http.StatusOK)
		w.pass(16*time.Hour - time.Second)
		w.runs(once)
		w.pass(time.Second)
		w.pass(2 * week)
		w.runs(once, done)
		w.equal("state", w.schedule(once).State, schedule.Finished)
		w.call("POST /schedules/"+once+"/resume", nil, http.StatusConflict)
		w.equal("busy", w.Busy(t.Context()), false)

		w.call("POST /schedules/"+weekly+"/resume", object{"budget_usd": 1.5}, http.StatusOK)
		w.settle()
		w.runs(weekly)
		w.pass(week)
		w.equal("budget", w.task(w.runs(weekly, done)[0].Task, done).BudgetUSD, 1.5)

		w.must(w.Store.Write(t.Context(), func(tx store.Tx) error { return schedule.PauseAll(t.Context(), tx) }))
		w.downFor(2 * week)
		w.runs(weekly, done)
		w.equal("state", w.schedule(weekly).State, schedule.Paused)
	})
}

func TestRunsShareAFolderAndTheLastAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(bash(`cat inputs/data/a.txt; echo spoilt > inputs/data/a.txt
		if test -e kept/once; then rm kept/once; kept/bin/greet; else mkdir -p kept/bin; touch kept/once; fi
		echo 'echo hello' > kept/bin/greet; chmod +x kept/bin/greet; ln -s /etc/passwd kept/link
		echo x >> kept/count; echo "count $(wc -l < kept/count)"`)))
	upload := schedule.Upload{Name: "data/a.txt", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("fresh\n")), nil }}
	added, err := w.Routes.Schedules.Add(t.Context(), "owner", schedule.Spec{Goal: "Count", Cron: "@daily", Files: []schedule.Upload{upload}})
	w.must(err)
	for run, want := range []string{"fresh\ncount 1", "fresh\nhello\ncount 2", "fresh\ncount 3"} {
		w.pass(day)
		last := w.schedule(added.ID).LastRun
		w.has(w.task(last.Task, done).Answer, want)
		if run > 0 {
			w.has(w.prompt(), "The last answer", fmt.Sprint("count ", run))
		}
		w.call("DELETE /tasks/"+last.Task, nil, http.StatusNoContent)
	}
	w.equal("a removed task's cost is kept", w.runs(added.ID, done, done, done)[0].CostUSD > 0, true)
	folder := filepath.Join(w.cfg.Home, "schedules", added.ID)
	_, err = os.Lstat(filepath.Join(folder, "kept", "link"))
	w.equal("the link is left out", os.IsNotExist(err), true)
	w.call("DELETE /schedules/"+added.ID, nil, http.StatusNoContent)
	_, err = os.Stat(folder)
	w.equal("the folder is gone", os.IsNotExist(err), true)
}

func TestAFolderThatCannotBeSavedLeavesTheOldOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(bash(`cat kept/note; test -e kept/note && touch kept/$'\xff'; echo -n + >> kept/note`)))
	id := w.add(object{"cron": "@daily"})
	for range 3 {
		w.pass(day)
	}
	runs := w.runs(id, done, done, done)
	w.has(runs[1].Reason, "is not allowed")
	w.equal("the third run read the first one's note", strings.Count(w.task(runs[2].Task, done).Answer, "+"), 1)
	w.equal("the user is told", w.told("not kept", runs[1].Task), 1)
}

func TestEachRunsOutputsGetTheirOwnFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing(bash(`mkdir outputs/charts; echo drawn > outputs/charts/a.txt; ln -s /etc/passwd outputs/link`)))
	out := filepath.Join(t.TempDir(), "reports")
	w.must(os.Mkdir(out, 0o700))
	id := w.add(object{"out": out})
	w.pass(time.Hour)
	first := w.runs(id, done)[0].Task
	w.must(w.Tasks.Send(t.Context(), "owner", first, task.Message{Text: "Once more"}))
	w.settle()
	folder := filepath.Join(out, "2027-01-04-0900-"+first)
	copied, err := filepath.Glob(filepath.Join(out, "*", "*"))
	w.must(err)
	w.equal("copies", copied, []string{filepath.Join(folder, "charts"), filepath.Join(folder+"-2", "charts")})
	text, err := os.ReadFile(filepath.Join(folder, "charts", "a.txt"))
	w.must(err)
	w.equal("the file", string(text), "drawn\n")

	w.must(os.RemoveAll(out))
	w.pass(week)
	w.has(w.runs(id, done, done)[1].Reason, "could not be copied", "--out")
	w.equal("notices", w.told("not kept"), 1)
}

func TestATrialCollectsGrants(t *testing.T) {
	t.Parallel()
	var address atomic.Value
	var posts atomic.Int64
	w := newWorld(t, func(request *standin.Request) standin.Reply {
		return echoing(bash(fmt.Sprint("curl -s -d report ", address.Load())))(request)
	})
	address.Store(w.site.URL + "/reports")
	w.pages.HandleFunc("POST /reports", func(http.ResponseWriter, *http.Request) { posts.Add(1) })
	id := w.add(object{"cron": "* * * * *"})
	trial := decode[api.StartedRun](w, w.call("POST /schedules/"+id+"/runs", object{"trial": true}, http.StatusOK)).Task
	w.settle()
	w.pass(time.Minute)
	w.decide(trial, "approve", "")
	w.equal("cause", w.runs(id, done, done)[0].Cause, schedule.AsTrial)
	w.equal("posts and grants", []int{int(posts.Load()), len(w.schedule(id).Grants)}, []int{2, 1})
	w.task(w.start(object{"goal": "Another task"}), waiting)
	w.call("DELETE /schedules/"+id, nil, http.StatusNoContent)
	w.equal("grants left", w.count("SELECT COUNT(*) FROM grants"), 0)
}

func TestAMonthlyBudgetHoldsAllRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standin.Steps(standin.Reply{Text: "Done.", Usage: &standin.Usage{Input: 100_000}}))
	id := w.add(object{"monthly_budget_usd": 0.21})
	w.pass(time.Hour)
	for range 4 {
		w.pass(week)
	}
	w.runs(id, done, done, cancelled, cancelled, done)
}

func TestARunThatCannotStartIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing())
	shared := t.TempDir()
	id := w.add(object{"shares": []object{{"path": shared}}})
	w.must(os.Remove(shared))
	w.pass(time.Hour)
	w.has(w.runs(id, event.Failed)[0].Reason, shared)
	w.equal("notices", w.told("could not start"), 1)
	w.must(os.Mkdir(shared, 0o700))
	w.pass(week)
	w.runs(id, event.Failed, done)
}

func TestBadSchedulesAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, echoing())
	for want, fields := range map[string]object{
		"either a cron":        {"at": "2028-01-01"},
		"in the past":          {"cron": "", "at": "2020-01-01"},
		"not a time zone":      {"zone": "Paris"},
		"goal is empty":        {"goal": " "},
		"address of a page":    {"watch": "file:///etc/passwd"},
		"has a password":       {"watch": "http://me:pw@" + w.site.Listener.Addr().String()},
		"either a page":        {"watch": w.site.URL, "watch_command": "date"},
		"no such folder":       {"shares": []object{{"path": filepath.Join(t.TempDir(), "gone")}}},
		"hundred years":        {"cron": "", "at": "9999-12-31T23:59-12:00"},
		"absolute path":        {"out": "."},
		"a name or a password": {"repo": "http://me:pw@" + w.site.Listener.Addr().String() + "/r.git"},
		"nobody":               {"to": []string{"nobody"}},
		"no_such_tool":         {"allow": []string{"no_such_tool"}},
	} {
		body := object{"goal": "Report", "cron": "@daily"}
		for name, value := range fields {
			body[name] = value
		}
		w.has(string(w.call("POST /schedules", body, http.StatusUnprocessableEntity)), want)
	}
	for _, names := range [][]string{{"../out"}, {"a", "a"}, {"a/b", "a"}} {
		spec := schedule.Spec{Goal: "Report", Cron: "@daily"}
		for _, name := range names {
			spec.Files = append(spec.Files, schedule.Upload{Name: name})
		}
		_, err := w.Routes.Schedules.Add(t.Context(), "owner", spec)
		w.has(fmt.Sprint(err), "Rename")
	}
	w.equal("schedules", len(w.schedules()), 0)
	w.has(string(w.call("GET /schedules/nosuch", nil, http.StatusNotFound)), "halley schedule list")
	_, err := w.Routes.Schedules.Get(t.Context(), "stranger", w.add(nil))
	w.equal("another owner's look", err, store.ErrNotFound)
}
