package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/pgtest"
	"halley/internal/testkit/standin"
)

const (
	sales  = "product,units\nkettle,3\nlamp,12\nchair,7\n"
	goal   = "Find our best-selling product and write a short report"
	answer = "The lamp sells best. See outputs/report.md."
)

var reportScript = standin.Steps(
	thinking("A plan comes first.", plan("active")),
	thinking("Sort by units.", bash("tail -n +2 inputs/sales.csv | sort -t, -k2 -nr | head -1 | tee outputs/best.csv").
		And("read", standin.Args{"path": "inputs/sales.csv"})),
	write("outputs/report.md", "# Best: LAMP\n").And("edit", standin.Args{"path": "outputs/report.md", "old": "LAMP", "new": "lamp"}),
	plan("done"),
	thinking("All is done.", say(answer)),
)

func (u *user) runReport(server *standin.Server) {
	u.t.Helper()
	u.save("sales.csv", sales)
	run := u.run(0, "run", goal, "--file", "sales.csv", "--out", ".")
	wantEqual(u.t, "standard output", strings.TrimSpace(run.stdout.String()), answer)
	u.wantFile("best.csv", "lamp,12\n")
	u.wantFile("report.md", "# Best: lamp\n")

	requests := server.Requests()
	if len(requests) != 5 {
		u.t.Fatalf("%d requests for five replies", len(requests))
	}
	wantText(u.t, "the first request", transcript(requests[0]), goal, "sales.csv")
	results := requests[2].Last().Results
	wantText(u.t, "the command's result", results[0].Text, "lamp,12")
	wantText(u.t, "the file that was read", results[1].Text, "chair,7")
	wantEachToExtendTheLast(u.t, requests)
	if size := len(requests[0].Body); size >= 20_000 {
		u.t.Errorf("the first request has %d bytes, and must stay under 20 KB", size)
	}
}

func TestAWholeTaskInEachFormat(t *testing.T) {
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			server := u.useModel(api, reportScript)
			u.runReport(server)
			if api != llm.OpenAIChat && !newest(server).Turns[1].Signed {
				t.Error("the first reply's signature did not go back to its origin")
			}
		})
	}
}

func TestOneVendorsKeyIsEnough(t *testing.T) {
	for name, api := range map[string]llm.API{
		"anthropic": llm.Anthropic, "openai": llm.OpenAIResponses, "gemini": llm.Gemini, "xai": llm.OpenAIChat,
		"openrouter": llm.OpenAIChat, "deepseek": llm.OpenAIChat, "mistral": llm.OpenAIChat, "groq": llm.OpenAIChat,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			server := u.vendor(api, standin.Options{Dialect: name}, reportScript)
			u.configure("[providers."+name+"]", fmt.Sprintf("base_url = %q", server.URL))
			u.Env = append(u.Env, strings.ToUpper(name)+"_API_KEY="+labKey)
			u.runReport(server)
		})
	}
}

func TestPostgreSQLAsTheStore(t *testing.T) {
	u := newUser(t)
	url := pgtest.URL(t)
	// The server must leave before its database does.
	defer func() { must(t, u.Stop()) }()
	u.runReport(u.useModel(llm.OpenAIChat, reportScript, "[store]", fmt.Sprintf("url = %q", url)))
	must(t, u.Stop())
	wantEqual(t, "the answer after a restart", u.show(u.tasks()[0].Task).Answer, answer)

	u.useModel(llm.OpenAIChat, reportScript)
	wantEqual(t, "tasks in SQLite", len(u.tasks()), 0)
}

func TestJSONLines(t *testing.T) {
	u := newUser(t)
	first, last := write("outputs/note.txt", "Hello."), say("It is in outputs/note.txt.")
	first.Usage = &standin.Usage{Input: 1000, Output: 100}
	last.Usage = &standin.Usage{Input: 10_000, CacheRead: 90_000, Output: 200}
	server := u.vendor(llm.OpenAIChat, standin.Options{}, standin.Steps(first, last))
	u.configure(provider("lab", server), "cache_read_price = 0.1", "[roles]", `default = "lab/large"`)

	run := u.command("run", "-", "--json")
	run.Stdin = strings.NewReader("Write a note.\n")
	got := run.ends(0).result()
	wantText(t, "the first request", transcript(server.Requests()[0]), "Write a note.")
	wantEqual(t, "the result", []any{got.Type, got.Status, got.Answer, got.Files}, []any{"result", "done", last.Text, []string{"note.txt"}})
	wantText(t, "the output", run.stdout.String(), `"sources":[]`, `"citations":[]`, `"requests":[]`)
	if want := (11_000*1.0 + 90_000*0.1 + 300*5.0) / 1e6; math.Abs(got.CostUSD-want) > 1e-9 {
		t.Errorf("cost $%g, want $%g", got.CostUSD, want)
	}
	events := run.events()
	for i, event := range events {
		if event.Seq != int64(i+1) || event.Task != got.Task || event.Time.IsZero() || event.Type == "" || len(event.Data) == 0 {
			t.Errorf("line %d: %+v", i+1, event)
		}
	}
	wantEqual(t, "the first and last events", events[0].Type+" "+events[len(events)-1].Type, "task.created task.ended")
}

func TestFetchedPagesBecomeNumberedSources(t *testing.T) {
	u := newUser(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<title>Page %[1]s</title><article><p>The survey of region %[1]s found twelve sites in all.</p></article>", r.URL.Path[1:])
	}))
	defer site.Close()
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a private address that is not allowed was reached")
	}))
	defer unlisted.Close()
	fetch := func(url string) standin.Reply { return standin.Use("fetch_url", standin.Args{"url": url}) }
	server := u.useModel(llm.Anthropic,
		standin.Steps(fetch(site.URL+"/north"), fetch(unlisted.URL), fetch(site.URL+"/south"), say("Each has twelve sites [1][2].")),
		"[network]", fmt.Sprintf("allow_private = [%q]", site.Listener.Addr()))

	got := u.run(0, "run", "Count the sites.", "--json").result()
	wantEqual(t, "sources", got.Sources, fmt.Sprintf("[{1 %[1]s/north Page north} {2 %[1]s/south Page south}]", site.URL))
	requests := server.Requests()
	wantText(t, "the first page", requests[1].Last().All(), "[1]", "region north found twelve")
	wantText(t, "the refusal", requests[2].Last().All(), "allow_private")
	wantText(t, "the second page", requests[3].Last().All(), "[2]", "region south found twelve")
}

func TestNoPaidCallStartsBeyondTheBudget(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.OpenAIChat, standin.Steps(say("Hello.")))
	got := u.run(3, "run", "Greet me.", "--budget", "0.0001", "--json").result()
	if len(got.Requests) != 1 || got.Requests[0].Kind != "budget" || len(server.Requests()) != 0 {
		t.Fatalf("want one budget request and no call, got %+v after %d calls", got, len(server.Requests()))
	}
	got = u.run(0, "resume", got.Task, "--budget", "1", "--json").result()
	wantEqual(t, "the answer and open requests", []any{got.Answer, len(got.Requests)}, []any{"Hello.", 0})
}
