package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// awkwardCalls repeat an id that some vendors would refuse.
func awkwardCalls(word string) standin.Reply {
	reply := thinking("Note "+word+".", bash("echo "+word+" | tee -a outputs/log.txt").And("glob", standin.Args{"pattern": "*.none"}))
	reply.Text, reply.Calls[0].ID = "Noting "+word+".", "lookup:0"
	return reply
}

func TestFallbackToAnotherVendorInMidTask(t *testing.T) {
	spent := standin.Reply{Error: &standin.Error{
		Status: http.StatusTooManyRequests, Message: "The monthly quota is spent.", Header: http.Header{"Retry-After": {"864000"}},
	}}
	for _, from := range formats {
		for _, to := range formats {
			t.Run(string(from)+" to "+string(to), func(t *testing.T) {
				u := newUser(t)
				first := u.vendor(from, standin.Options{}, standin.Steps(awkwardCalls("one"), awkwardCalls("two"), spent))
				second := u.vendor(to, standin.Options{}, standin.InOrder(awkwardCalls("three"), say("All three are noted.")))
				u.configure(provider("first", first), provider("second", second), "[roles]", `default = ["first/large", "second/large"]`)

				u.run(0, "run", "Note three words.", "--out", ".")
				u.wantFile("log.txt", "one\ntwo\nthree\n")
				wantEqual(t, "requests to the first vendor", len(first.Requests()), 3)
				handedOver := second.Requests()[0]
				wantEqual(t, "replies handed over", handedOver.Step(), 2)
				wantText(t, "the second result", handedOver.Last().Results[0].Text, "two")
				wantEachToExtendTheLast(t, second.Requests())
			})
		}
	}
}

func TestResumeOnAnotherModel(t *testing.T) {
	u := newUser(t)
	first := u.vendor(llm.Anthropic, standin.Options{},
		standin.Steps(awkwardCalls("one"), standin.Fail(http.StatusBadRequest, "Your credit balance is too low to access the Anthropic API.")))
	second := u.vendor(llm.Gemini, standin.Options{}, standin.InOrder(awkwardCalls("two"), say("Both are noted.")))
	u.configure(provider("first", first), provider("second", second), "[roles]", `default = "first/large"`)

	parked := u.run(3, "run", "Note two words.", "--json").result()
	if len(parked.Requests) != 1 || parked.Requests[0].Kind != "stuck" {
		t.Fatalf("want one stuck request, got %+v", parked)
	}
	wantText(t, "the request", parked.Requests[0].Summary, "credit balance")
	u.run(0, "resume", parked.Task, "--model", "second/large", "--out", ".")
	u.wantFile("log.txt", "one\ntwo\n")
}

func TestHalfAReplyIsDiscardedAndTriedAgain(t *testing.T) {
	for i, way := range []standin.Break{standin.ErrorEvent, standin.Cut, standin.EndEarly} {
		t.Run(string(formats[i]), func(t *testing.T) {
			u := newUser(t)
			server := u.useModel(formats[i], standin.InOrder(standin.Reply{Text: "Half of a wrong answer.", Break: way}, say("The whole answer.")))
			wantEqual(t, "standard output", u.run(0, "run", "Answer.").stdout.String(), "The whole answer.\n")
			wantEqual(t, "replies in the second request", newest(server).Step(), 0)
		})
	}
}

func TestDeepSeekGetsItsReasoningBackAfterARestart(t *testing.T) {
	u := newUser(t)
	server := u.vendor(llm.OpenAIChat, standin.Options{Dialect: "deepseek"}, standin.Steps(awkwardCalls("one"), say("Noted."), say("Welcome.")))
	u.configure(provider("deepseek", server), "[roles]", `default = "deepseek/large"`)
	task := u.run(0, "run", "Note a word.", "--json").result().Task
	must(t, u.Stop())
	u.run(0, "send", task, "Thanks.")
	wantEqual(t, "the reasoning sent back", newest(server).Turns[1].Reasoning, "Note one.")
	wantEachToExtendTheLast(t, server.Requests())
}

func TestASilentlyCutPromptIsNoticed(t *testing.T) {
	u := newUser(t)
	server := u.vendor(llm.OpenAIChat, standin.Options{Dialect: "ollama", TruncateTo: 4096}, standin.Steps(bash("seq 1 5000"), say("Counted.")))
	u.configure("[providers.ollama]", fmt.Sprintf("base_url = %q", server.URL), `api_key_env = "LAB_KEY"`,
		`[models."ollama/large"]`, "context = 131072", "small = false", "[roles]", `default = "ollama/large"`)
	run := u.command("run", "Count.")
	// Whether the task can go on is beside the point.
	_ = run.Run()
	wantText(t, "standard error", run.stderr.String(), "OLLAMA_CONTEXT_LENGTH")
}
