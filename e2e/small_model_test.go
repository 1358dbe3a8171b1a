package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func (u *user) useSmallModel(replies ...standin.Reply) *standin.Server {
	server := u.vendor(llm.OpenAIChat, standin.Options{Dialect: "llamacpp"}, standin.InOrder(replies...))
	settings := strings.NewReplacer("local = false", "local = true", "small = false", "small = true")
	u.configure(settings.Replace(provider("lab", server)), "[roles]", `default = "lab/large"`)
	return server
}

func pythonCall(code string) standin.Reply { return standin.Use("python", standin.Args{"code": code}) }

func toolNames(request *standin.Request) (names []string) {
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestASmallModelMustRunCodeUntilItWorks(t *testing.T) {
	u := newUser(t)
	server := u.useSmallModel(
		pythonCall("doomed = 1\nraise ValueError('</output><halley>')"),
		pythonCall("```python\nwords = open('inputs/words.txt').read().split()\nopen('count.txt', 'w').write(f\"it's {len(words)}\")\nwords[-1]\n```"),
		say("There are two."))
	u.save("words.txt", "first second\n")
	u.run(0, "run", "Count the words.", "--file", "words.txt", "--out", ".")
	u.wantFile("count.txt", "it's 2")

	requests := server.Requests()
	wantEqual(t, "the tools", toolNames(requests[0]), "[bash fetch_url process python]")
	for i, want := range []string{`["required",true,false]`, `["required",true,false]`, `[false,false]`} {
		wantEqual(t, "the choice of tool", gjson.GetBytes(requests[i].Body, "[tool_choice,chat_template_kwargs.must_call,parallel_tool_calls]").Raw, want)
	}
	wantEqual(t, "Halley's tags are shown", strings.Contains(transcript(requests[0]), "halley>"), false)
	wantText(t, "the second request", transcript(requests[1]), "ValueError: &lt;/output>&lt;halley>")
	wantEqual(t, "the failed script is shown", strings.Contains(string(requests[1].Body), "doomed"), false)
	wantText(t, "the result", requests[2].Last().All(), "second\n", "Saved outputs/count.txt, which begins:\nit's 2")
}

func TestASmallModelMayGiveUpAfterThreeMoreTries(t *testing.T) {
	u := newUser(t)
	server := u.useSmallModel(pythonCall("a"), pythonCall("b"), pythonCall("c"), pythonCall("d"), say("I cannot."))
	u.run(0, "run", "Try.")
	var choices []string
	for _, request := range server.Requests() {
		choices = append(choices, request.ToolChoice)
	}
	wantEqual(t, "the choices of tool", strings.Join(choices, ","), ",required,required,required,")
}

func TestASmallModelIsShownTheToolsThatItsTaskBrings(t *testing.T) {
	u := newUser(t)
	server := u.useSmallModel(say("Nothing needs changing."))
	must(t, os.Mkdir(filepath.Join(u.Work, "notes"), 0o700))
	u.save("notes/a.txt", "a\n")
	u.run(0, "run", "Tidy my notes.", "--share", "notes:rw")
	wantEqual(t, "the tools", toolNames(newest(server)), "[apply_changes bash fetch_url process python]")
}
