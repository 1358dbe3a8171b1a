package e2e

import (
	"slices"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/rig"
	"halley/internal/testkit/standin"
)

func TestATaskPinnedToALocalModelSendsNothingToTheCloud(t *testing.T) {
	const window = 24_000
	u := newUser(t)
	work := longWork(20)
	local := u.vendor(llm.OpenAIChat, standin.Options{Context: window}, func(request *standin.Request) standin.Reply {
		switch {
		case strings.Contains(string(request.Body), "You are a subagent"):
			return say("Looked up.")
		case request.Offers("run_subagent") && request.Step() == 0 && !strings.Contains(string(request.Body), "Summary: many"):
			return standin.Use("run_subagent", standin.Args{"type": "research", "task": "Look it up."})
		}
		return work(request)
	})
	cloud := u.vendor(llm.Anthropic, standin.Options{}, standin.Steps(say("From the cloud.")))
	u.configure(strings.Replace(rig.Provider("home", local, window), "local = false", "local = true", 1), provider("cloud", cloud),
		"[roles]", `default = ["home/large", "cloud/large"]`, `research = "cloud/large"`, `fast = "cloud/large"`)

	run := u.run(0, "run", "Print numbers.", "--model", "home/large", "--json")
	wantEqual(t, "a subagent and a summary", []bool{run.logged("agent.finished"), run.logged("history.compacted")}, []bool{true, true})
	local.Close()
	wantText(t, "the reason", u.run(3, "send", run.result().Task, "More.").stderr.String(), "Cannot reach home/large")
	must(t, u.Stop()) // so that no server remembers a reply from that model
	u.run(1, "run", "Begin.", "--model", "home/large")
	wantEqual(t, "requests to the cloud", len(cloud.Requests()), 0)
	wantEqual(t, "the answer without a pin", u.run(0, "run", "Begin.", "--json").result().Answer, "From the cloud.")
}

func TestAShellWithoutTheKeyLosesNoRun(t *testing.T) {
	u := newUser(t)
	u.useServer(standin.Start(t, llm.Anthropic, standin.Options{Key: labKey}, standin.Steps(say("Reported."))), wideWindow)
	id := u.run(0, "schedule", "add", "--cron", "0 9 29 2 *", "Report.").lines()[0]
	must(t, u.Stop())
	keyed := u.Env
	u.Env = slices.DeleteFunc(slices.Clone(keyed), func(variable string) bool { return strings.HasPrefix(variable, "LAB_KEY=") })
	held := u.run(3, "schedule", "run", id, "--json").result()
	wantText(t, "the reason", held.Reason, "LAB_KEY is not set")
	u.Env = keyed
	eventually(t, "the run is done", func() bool { return u.show(held.Task).Status == "done" })
}

func TestBudgetsThatAreChangedLater(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.Anthropic, standin.Steps(say("Reported."), say("Again.")))
	id := u.run(0, "schedule", "add", "--cron", "0 9 29 2 *", "--monthly-budget", "0", "Report.").lines()[0]
	wantText(t, "the schedule", u.run(0, "schedule", "show", id).stdout.String(), "$0.00 a month")
	task := u.run(3, "schedule", "run", id, "--json").result().Task
	wantText(t, "the remark", u.run(0, "schedule", "resume", id, "--budget", "2").stderr.String(), "halley resume "+task)
	wantEqual(t, "requests", len(server.Requests()), 0)
	wantEqual(t, "a limit", strings.Contains(u.run(0, "schedule", "resume", id, "--monthly-budget", "off", "--json").stdout.String(), "monthly"), false)
	eventually(t, "the run is done", func() bool { return u.show(task).Status == "done" })

	u.run(2, "resume", task, "--budget", "20").wantMessage("halley send")
	u.run(2, "send", task, "More.", "--model", "nobody/large").wantMessage("nobody")
	u.run(3, "send", task, "More.", "--budget", "0")
	wantEqual(t, "requests", len(server.Requests()), 1)
}
