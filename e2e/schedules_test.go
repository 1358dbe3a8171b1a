package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestScheduleNext(t *testing.T) {
	u := newUser(t)
	next := func(arguments ...string) []string {
		return u.run(0, append([]string{"schedule", "next", "--zone", "America/New_York", "--count", "2"}, arguments...)...).lines()
	}
	wantEqual(t, "spring", next("--cron", "30 2 * * *", "--from", "2027-03-13T12:00:00Z"), []string{"2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"})
	wantEqual(t, "autumn", next("--cron", "30 1 * * *", "--from", "2027-11-07", "--json"), []string{`["2027-11-07T01:30:00-04:00","2027-11-08T01:30:00-05:00"]`})
	wantText(t, "an expression without quotes", u.run(2, "schedule", "add", "--cron", "0", "9", "*", "*", "1", "Report").stderr.String(), "in quotes")
	wantText(t, "no time", u.run(2, "schedule", "add", "Report").stderr.String(), "--cron", "--at")
	wantText(t, "a bad zone", u.run(2, "schedule", "next", "--cron", "@daily", "--zone", "Berlin").stderr.String(), "Europe/Berlin")
}

func TestAScheduleFromTheCommandLine(t *testing.T) {
	u := newUser(t)
	u.useModel(llm.Anthropic, standin.Steps(bash("cat inputs/note.txt >> kept/all; cp kept/all outputs/all.txt"), standin.Say("Copied.")))
	u.save("note.txt", "one\n")
	added := u.run(0, "schedule", "add", "--cron", "0 9 29 2 *", "--zone", "Asia/Tokyo", "--file", "note.txt", "--monthly-budget", "$3",
		"--allow", "POST example.com/reports", "--trial", "Copy the \x1b[2Jnote")
	id := added.lines()[0]
	wantText(t, "the announcement", added.stderr.String(), "02-29 09:00 JST", "halley service install", "Trial run")
	u.save("note.txt", "changed\n")
	u.run(0, "stop")
	u.run(0, "schedule", "run", id[:5], "--out", "out")
	u.wantFile("out/all.txt", "one\none\n")
	wantText(t, "the history", u.run(0, "schedule", "runs", id).stdout.String(), "manual", "trial", "done")
	shown := u.run(0, "schedule", "show", id).stdout.String()
	wantText(t, "the schedule", shown, "0 9 29 2 * in Asia/Tokyo", "$3.00 a month", "POST example.com/reports")
	wantEqual(t, "an escape reaches the terminal", strings.Contains(shown, "\x1b"), false)

	u.run(0, "schedule", "pause", id)
	wantText(t, "the list", u.run(0, "schedule", "list").stdout.String(), id, "paused", "Copy the note")
	wantText(t, "resumed", u.run(0, "schedule", "resume", id, "--monthly-budget", "7", "--json").stdout.String(), `"state":"active"`, `"monthly_budget_usd":7`)
	u.run(2, "schedule", "rm", id, "nosuch")
	u.run(0, "schedule", "rm", id)
	wantEqual(t, "the list", u.run(0, "schedule", "list", "--json").lines(), []string{"[]"})
}

func TestAOneOffRunsWithNoCommandAttached(t *testing.T) {
	u := newUser(t)
	asked := make(chan bool, 1)
	u.useModel(llm.OpenAIChat, func(*standin.Request) standin.Reply {
		asked <- true
		return standin.Say("Reminded.")
	})
	u.run(0, "schedule", "add", "--at", time.Now().Add(2*time.Second).Format(time.RFC3339), "Remind me")
	await(t, "the run", asked)
	wantEqual(t, "the answer", u.run(0, "resume", u.tasks()[0].Task, "--json").result().Answer, "Reminded.")
	wantText(t, "the list", u.run(0, "schedule", "list").stdout.String(), "finished", "done")
}

func TestEachSlotHasOneRunThoughTheServerIsKilled(t *testing.T) {
	const count = 24
	u := newUser(t)
	asked := make(chan bool, 100*count)
	u.useModel(llm.Anthropic, func(*standin.Request) standin.Reply {
		asked <- true
		return standin.Say("Done.")
	})
	u.tasks()
	first := time.Now().Add(time.Second)
	for i := range count {
		body := map[string]string{"goal": fmt.Sprint("Slot ", i), "at": first.Add(time.Duration(i) * 40 * time.Millisecond).Format(time.RFC3339Nano)}
		must(t, u.Call(t.Context(), "POST", "/schedules", body, new(any)))
	}
	// A third death in a row could park a task as stuck, as it should.
	for range 2 {
		await(t, "a run", asked)
		server, err := u.Server()
		must(t, err)
		process, err := os.FindProcess(server.PID)
		must(t, err)
		must(t, process.Kill())
		u.tasks()
	}
	eventually(t, "all have run", func() bool {
		list := u.run(0, "schedule", "list", "--json").stdout.String()
		return strings.Count(list, `"state":"finished"`) == count && strings.Count(list, `"status":"done"`) == count
	})
	wantEqual(t, "tasks", len(u.tasks()), count)
}

func TestAnEventWakesATask(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.Gemini, standin.Steps(standin.Use("pause_and_wait", standin.Args{"event": "built"}), standin.Say("Seen.")))
	waiting := u.run(3, "run", "Wait for the build")
	id := u.tasks()[0].Task
	wantText(t, "the progress", waiting.stderr.String(), "halley hook show "+id+" built", "halley serve")
	wantText(t, "the hook", u.run(0, "hook", "show", id, "built").stdout.String(), "/api/v1/hooks/"+id+"/built", "whsec_")
	u.run(0, "stop")
	u.run(0, "hook", "send", id, "built", "version 7")
	eventually(t, "the task is done", func() bool { return u.show(id).Status == "done" })
	wantText(t, "the result", newest(server).Last().All(), "version 7")
	wantText(t, "a late event", u.run(1, "hook", "send", id, "built").stderr.String(), "has ended")
}
