package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestFilesKeepTheirNamesAndBytes(t *testing.T) {
	u := newUser(t)
	must(t, os.MkdirAll(filepath.Join(u.Work, "books", "2026"), 0o700))
	files := map[string]string{
		"Q3 sales, final (2).csv": "\ufeffproduct;units\r\nlamp;12\r\n",
		"売上 100%#?.csv":           "\xff\xfea\x00,\x00b\x00\n\x00",
		`it's "latin".txt`:        "caf\xe9\n",
		"empty":                   "",
	}
	arguments := []string{"run", "Copy them.", "--out", "out", "--file", "books"}
	for name, content := range files {
		u.save(name, content)
		arguments = append(arguments, "--file", name)
	}
	files["books/2026/may.txt"] = "May\n"
	u.save("books/2026/may.txt", "May\n")
	u.useModel(llm.Anthropic, standin.Steps(bash("cp -r inputs/. outputs/; cat inputs/*.*"), say("Copied.")))
	u.run(0, arguments...)
	for name, content := range files {
		u.wantFile("out/"+name, content)
	}
}

func TestOutLosesNoFileOfTheUsers(t *testing.T) {
	u := newUser(t)
	u.save("report.md", "My own notes.")
	u.useModel(llm.OpenAIChat, standin.Steps(write("outputs/report.md", "The new report."), say("Written.")))
	u.run(0, "run", "Report.", "--out", ".")
	names, err := filepath.Glob(filepath.Join(u.Work, "*"))
	must(t, err)
	var all []byte
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(t, err)
		all = append(all, content...)
	}
	wantText(t, "the folder", string(all), "My own notes.", "The new report.")
}

func TestAModelsTextCannotSteerTheTerminal(t *testing.T) {
	const loud = "\x1b[2J\x1b]0;title\x07"
	u := newUser(t)
	u.useModel(llm.OpenAIChat, standin.Steps(bash("echo '"+loud+"'"), say("Before"+loud+"after.")))
	run := u.run(0, "run", "Goal"+loud)
	wantText(t, "the answer", run.stdout.String(), "Before", "after.")
	for _, c := range []*command{run, u.run(0, "tasks"), u.run(0, "show", u.tasks()[0].Task)} {
		if strings.ContainsAny(c.stdout.String()+c.stderr.String(), "\x1b\x07") {
			t.Errorf("a control character is printed: %q", c.String())
		}
	}
}

func TestEmptyRepliesAndResultsLeaveAValidHistory(t *testing.T) {
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			blank := write("empty.txt", "").And("bash", standin.Args{"command": `printf ' \n\0'`})
			blank.Text = "\n\n"
			u.useModel(api, standin.InOrder(say(""), blank, thinking("Only a thought.", say("")),
				standin.Use("read", standin.Args{"path": "empty.txt"}), say("Finished.")))
			wantEqual(t, "the answer", u.run(0, "run", "Work.").stdout.String(), "Finished.\n")
		})
	}
}

func TestAnAnswerIsHeldToItsSchema(t *testing.T) {
	u := newUser(t)
	u.save("schema.json", `{"type":"object","properties":{"units":{"type":"integer"}},"required":["units"]}`)
	u.useModel(llm.OpenAIChat, standin.Steps(say(`{"units":"twelve"}`), say(`{"units":12}`)))
	wantEqual(t, "the answer", u.run(0, "run", "Count.", "--schema", "schema.json").stdout.String(), "{\"units\":12}\n")
}

func TestAMessageSentInMidReplyIsReadBeforeTheEnd(t *testing.T) {
	u := newUser(t)
	asked, release := make(chan struct{}), make(chan struct{})
	var calls atomic.Int64
	server := u.useModel(llm.Anthropic, func(request *standin.Request) standin.Reply {
		if calls.Add(1) == 1 {
			close(asked)
			holdUntil(request, release)
		}
		return standin.Steps(say("Hello."), say("Bonjour."))(request)
	})
	run := u.start("run", "Greet me.")
	await(t, "the first request", asked)
	u.run(0, "send", u.tasks()[0].Task, "In French.", "--detach")
	close(release)
	wantEqual(t, "the answer", run.ends(0).stdout.String(), "Bonjour.\n")
	wantEachToExtendTheLast(t, server.Requests())
}

func TestStopLosesNoWork(t *testing.T) {
	u := newUser(t)
	asked := make(chan struct{})
	var calls atomic.Int64
	u.useModel(llm.OpenAIChat, func(request *standin.Request) standin.Reply {
		if calls.Add(1) == 2 {
			close(asked)
			<-request.Gone
		}
		return standin.Steps(bash("echo once >> outputs/log.txt"), say("Finished."))(request)
	})
	task := strings.TrimSpace(u.run(0, "run", "Work.", "--detach").stdout.String())
	await(t, "the second request", asked)
	must(t, u.Stop())
	if _, err := u.Server(); err == nil {
		t.Error("the server still answers")
	}
	u.run(0, "resume", task, "--out", ".")
	u.wantFile("log.txt", "once\n")
}

func TestAKeptProcessOutlivesTheTurnButNotTheTask(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	u.useModel(llm.OpenAIChat, standin.Steps(standin.Use("bash", standin.Args{"command": sleep.command() + " &", "keep": true}), say("It runs.")))
	task := u.run(0, "run", "Start it.", "--json").result().Task
	eventually(t, "the kept process", sleep.runs)
	u.run(0, "rm", task)
	eventually(t, "the process to end", sleep.gone)
}

func TestTenSubagentsUnderARateLimitSlowAndDoNotFail(t *testing.T) {
	const workers = 10
	u := newUser(t)
	var fanOut standin.Reply
	for range workers {
		fanOut = delegate(fanOut, "research", "one", false)
	}
	limit := standin.Options{Limit: standin.Limit{Requests: 4, Per: time.Second}}
	u.useServer(standin.Start(t, llm.OpenAIChat, limit, func(request *standin.Request) standin.Reply {
		if briefed(request) != "" {
			return say("Found.")
		}
		return standin.Steps(fanOut, say("All reported."))(request)
	}), wideWindow)
	agents := u.run(0, "run", "Delegate.", "--json").result().Agents
	wantEqual(t, "subagents", len(agents), workers)
	for _, agent := range agents {
		wantEqual(t, "a subagent's status", agent.Status, "done")
	}
}

func TestAServerThatIsAlreadyRunningNeedsNoSettings(t *testing.T) {
	u := newUser(t)
	options := standin.Options{Dialect: "vllm", Models: []string{"open-weights"}, Context: 32_768}
	server := standin.Start(t, llm.OpenAIChat, options, standin.Steps(bash("echo hello > outputs/a.txt"), say("Written.")))
	u.Env = append(u.Env, "HALLEY_LOCAL_SERVERS="+server.URL)
	got := u.run(0, "run", "Write.", "--json").result()
	wantEqual(t, "the model, files and cost", []any{newest(server).Model, got.Files, got.CostUSD}, "[open-weights [a.txt] 0]")
}
