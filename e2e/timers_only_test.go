package e2e

import (
	"net/http"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestAServerThatOnlyWaitsForTimersTakesNewSettingsButKeepsItsKeys(t *testing.T) {
	u := newUser(t)
	model := u.useModel(llm.OpenAIChat, standin.Steps(say("Done.")))
	u.run(0, "schedule", "add", "Report.", "--cron", "0 9 29 2 *", "--trial=false")
	process := func() int {
		var server struct {
			PID  int
			Busy bool
		}
		must(t, u.Call(t.Context(), http.MethodGet, "/server", nil, &server))
		wantEqual(t, "the server has its timer", server.Busy, true)
		return server.PID
	}
	first := process()
	u.useServer(model, wideWindow, "[budget]", "task = 2.0")
	wantText(t, "the notice", u.run(0, "tasks").stderr.String(), "was restarted")
	second := process()
	wantEqual(t, "a new setting replaces the server", second != first, true)

	u.Env = append(u.Env, "LAB_KEY=")
	wantText(t, "the warning", u.run(0, "tasks").stderr.String(), "other keys")
	wantEqual(t, "the server after a command with no key", process(), second)

	u.Env = append(u.Env, "LAB_KEY=another-key")
	u.run(0, "tasks")
	wantEqual(t, "a new key replaces the server", process() != second, true)
	wantText(t, "the farewell", u.run(0, "stop").stderr.String(), "No task, schedule or wait goes on")
}
