package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/pgtest"
	"halley/internal/testkit/standin"
)

func (u *user) killServer() {
	u.t.Helper()
	server, err := u.Server()
	must(u.t, err)
	process, err := os.FindProcess(server.PID)
	must(u.t, err)
	must(u.t, process.Kill())
}

func TestCtrlCPausesAndResumeGoesOn(t *testing.T) {
	u := newUser(t)
	asked := make(chan *standin.Request, 1)
	var calls atomic.Int64
	server := u.useModel(llm.Anthropic, func(request *standin.Request) standin.Reply {
		if calls.Add(1) == 2 {
			asked <- request
			<-request.Gone
		}
		return standin.Steps(bash("echo once >> outputs/log.txt"), say("Finished."))(request)
	})
	run := u.start("run", "Work.")
	request := await(t, "the second request", asked)
	must(t, run.Process.Signal(os.Interrupt))
	run.ends(3).wantMessage("halley resume")
	await(t, "the model call to be dropped", request.Gone)

	task := u.tasks()[0]
	wantEqual(t, "the status and the requests so far", []any{task.Status, len(server.Requests())}, []any{"waiting", 2})
	wantEqual(t, "the answer", u.run(0, "resume", task.Task, "--out", ".").stdout.String(), "Finished.\n")
	u.wantFile("log.txt", "once\n")
	wantEachToExtendTheLast(t, server.Requests())
}

func TestCtrlCInMidCommand(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	server := u.useModel(llm.OpenAIChat, standin.Steps(bash(sleep.command()), say("Finished.")))
	run := u.start("run", "Work.")
	eventually(t, "the command to start", sleep.runs)
	must(t, run.Process.Signal(os.Interrupt))
	run.ends(3)
	eventually(t, "the command to end", sleep.gone)
	u.run(0, "resume", u.tasks()[0].Task)
	wantText(t, "the command's result", newest(server).Last().All(), "interrupted")
}

func TestTheServerIsKilledInMidCommand(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	server := u.useModel(llm.Anthropic, standin.Steps(thinking("Begin.", bash("echo once >> outputs/log.txt; "+sleep.command())), say("Finished.")))
	run := u.start("run", "Work.", "--json", "--out", ".")
	eventually(t, "the command to start", sleep.runs)
	u.killServer()

	wantEqual(t, "the answer", run.ends(0).result().Answer, "Finished.")
	eventually(t, "the command to end with its server", sleep.gone)
	u.wantFile("log.txt", "once\n")
	wantText(t, "the command's result", newest(server).Last().All(), "interrupted")
	wantEachToExtendTheLast(t, server.Requests())
	for i, event := range run.events() {
		wantEqual(t, "the sequence across the two servers", event.Seq, i+1)
	}
}

func TestTheServerIsKilledWithOneSubagentFinishedAndOneRunning(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	both := delegate(delegate(standin.Reply{}, "coding", "quick", false), "coding", "slow", false)
	scripts := map[string]standin.Script{
		"":      standin.Steps(both, say("Both reported.")),
		"quick": standin.Steps(say("The quick finding.")),
		"slow":  standin.Steps(bash(sleep.command()), say("The slow finding.")),
	}
	server := u.useModel(llm.Gemini, func(request *standin.Request) standin.Reply { return scripts[briefed(request)](request) })
	task := strings.TrimSpace(u.run(0, "run", "Delegate.", "--detach").stdout.String())
	eventually(t, "the slow one's command", sleep.runs)
	eventually(t, "the quick one's report", func() bool {
		agents := u.show(task).Agents
		return len(agents) == 2 && (agents[0].Status == "done" || agents[1].Status == "done")
	})
	u.killServer()
	eventually(t, "the command to end with its server", sleep.gone)

	wantEqual(t, "the answer", u.run(0, "resume", task).stdout.String(), "Both reported.\n")
	told := transcript(newest(server))
	wantEqual(t, "deliveries", []int{strings.Count(told, "The quick finding."), strings.Count(told, "The slow finding.")}, []int{1, 1})
	wantEqual(t, "requests of the quick one", len(requestsOf(server, "quick")), 1)
}

func TestWorkSurvivesRepeatedKillsInEitherStore(t *testing.T) {
	names := []string{"a", "b", "c"}
	for _, store := range []string{"sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			u, settings := newUser(t), ""
			if store == "postgres" {
				settings = fmt.Sprintf("[store]\nurl = %q", pgtest.URL(t))
				defer func() { must(t, u.Stop()) }()
			}
			var fanOut standin.Reply
			for _, name := range names {
				fanOut = delegate(fanOut, "coding", name, false)
			}
			// Only the request that asks for a kill is held, so each kill finds a live server.
			var second, fourth atomic.Bool
			due := make(chan struct{}, 2)
			server := u.useModel(llm.Anthropic, func(request *standin.Request) standin.Reply {
				name := briefed(request)
				if name == "a" && (request.Step() == 2 && !second.Swap(true) || request.Step() == 4 && !fourth.Swap(true)) {
					due <- struct{}{}
					<-request.Gone
				}
				switch {
				case name == "":
					return standin.Steps(fanOut, say("All reported."))(request)
				case request.Step() < 5:
					return thinking("Go on.", bash(fmt.Sprintf("echo %s%d >> log.txt", name, request.Step())))
				}
				return say("Finding " + name + ".")
			}, settings)
			run := u.start("run", "Delegate.", "--json")
			for range cap(due) {
				await(t, "the moment to kill", due)
				u.killServer()
			}
			task := run.ends(0).result().Task
			for _, name := range names {
				wantEqual(t, "reports of "+name, strings.Count(transcript(newest(server)), "Finding "+name+"."), 1)
				wantEachToExtendTheLast(t, requestsOf(server, name))
			}
			log, err := os.ReadFile(filepath.Join(u.Home, "tasks", task, "workspace", "log.txt"))
			must(t, err)
			ran := slices.Sorted(strings.Lines(string(log)))
			wantEqual(t, "commands that ran, without repeats", slices.Compact(slices.Clone(ran)), ran)
		})
	}
}

func TestSendContinuesAFinishedTask(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.OpenAIResponses, standin.Steps(
		write("outputs/a.txt", "first\n"), thinking("Report.", say("Written.")), bash("cat inputs/more.txt >> outputs/a.txt"), say("Added.")))
	task := u.run(0, "run", "Write a line.", "--json").result().Task
	u.save("more.txt", "second\n")
	wantEqual(t, "the answer", u.run(0, "send", task, "Add this.", "--file", "more.txt", "--out", ".").stdout.String(), "Added.\n")
	u.wantFile("a.txt", "first\nsecond\n")
	wantText(t, "the third request", server.Requests()[2].Last().Text, "Add this.", "more.txt")
	wantEachToExtendTheLast(t, server.Requests())
}

func TestCancelEndsTheTaskAndItsCommand(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	server := u.useModel(llm.OpenAIChat, standin.Steps(bash(sleep.command()), say("Finished.")))
	run := u.start("run", "Work.", "--json")
	eventually(t, "the command to start", sleep.runs)
	u.run(0, "cancel", u.tasks()[0].Task)
	wantEqual(t, "the status and the requests", []any{run.ends(1).result().Status, len(server.Requests())}, []any{"cancelled", 1})
	eventually(t, "the command to end", sleep.gone)
}

func TestATimeoutEndsTheTask(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	u.useModel(llm.OpenAIChat, standin.Steps(bash(sleep.command()), say("Finished.")))
	wantText(t, "the reason", u.run(4, "run", "Work.", "--timeout", "1s", "--json").result().Reason, "time")
	eventually(t, "the command to end", sleep.gone)
}

func TestTasksShowAndRemove(t *testing.T) {
	const secret = "marmalade-7731"
	u := newUser(t)
	u.useModel(llm.OpenAIChat, standin.Steps(bash("cp inputs/* outputs/; cat inputs/*"), say("Copied.")))
	u.save("private.txt", secret)
	removed := u.run(0, "run", "Copy "+secret, "--file", "private.txt", "--json").result().Task
	kept := u.run(0, "run", "Copy nothing", "--json").result().Task

	tasks := u.tasks()
	wantEqual(t, "tasks, newest first", []string{tasks[0].Task, tasks[1].Task}, []string{kept, removed})
	wantText(t, "the list", u.run(0, "tasks").stdout.String(), "Copy nothing", "done")
	wantText(t, "the task", u.run(0, "show", removed[:len(removed)-1]).stdout.String(), "Copied.", "private.txt")

	u.run(0, "rm", removed)
	wantEqual(t, "tasks left", len(u.tasks()), 1)
	wantEqual(t, "the other task's answer", u.show(kept).Answer, "Copied.")
	u.run(2, "show", removed).wantMessage(removed)
	must(t, filepath.WalkDir(u.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s still holds the removed task's words", path)
			}
		}
		return err
	}))
}

func TestCommandsThatRaceShareOneServer(t *testing.T) {
	const racers = 4
	u := newUser(t)
	var arrived atomic.Int64
	allArrived := make(chan struct{})
	release := sync.OnceFunc(func() { close(allArrived) })
	u.useModel(llm.OpenAIChat, func(request *standin.Request) standin.Reply {
		if arrived.Add(1) == racers {
			release()
		}
		holdUntil(request, allArrived)
		return say("Hello.")
	})
	var runs []*command
	for range racers {
		runs = append(runs, u.start("run", "Greet me."))
	}
	for _, run := range runs {
		wantEqual(t, "the answer", run.ends(0).stdout.String(), "Hello.\n")
	}
	wantEqual(t, "tasks and requests", []any{len(u.tasks()), arrived.Load()}, []int{racers, racers})
}

func TestModelsListsTheRoles(t *testing.T) {
	u := newUser(t)
	u.useModel(llm.OpenAIChat, nil)
	wantText(t, "the list", u.run(0, "models").stdout.String(), "orchestrator", "lab/large")
	listing := decode[struct {
		Models []struct{ Provider, ID string }
	}](t, u.run(0, "models", "--json").stdout.String())
	wantEqual(t, "models", listing.Models, "[{lab large}]")
}
