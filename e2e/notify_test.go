package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

type notification struct {
	ID, Kind, Task, Title, Status, Answer, To, Detail string
	Attempts                                          int
	Commands                                          []string
	Request                                           struct{ ID string }
	Files                                             []struct {
		Name    string
		Content []byte `json:"content_base64"`
	}
}

// notifiedHook is a webhook that passes on what it accepts.
type notifiedHook struct {
	URL      string
	refusing atomic.Bool
	bodies   chan string
}

func newNotifiedHook(t *testing.T) *notifiedHook {
	hook := &notifiedHook{bodies: make(chan string, 20)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); hook.refusing.Load() {
			http.Error(w, "closed today", http.StatusForbidden)
		} else {
			hook.bodies <- string(body)
		}
	}))
	t.Cleanup(server.Close)
	hook.URL = server.URL + "/path-token"
	return hook
}

func (h *notifiedHook) next(t *testing.T) notification {
	t.Helper()
	return decode[notification](t, await(t, "a notification", h.bodies))
}

func (u *user) notifications(arguments ...string) []notification {
	return decode[[]notification](u.t, u.run(0, append([]string{"notify", "list", "--json"}, arguments...)...).stdout.String())
}

func TestARefusedNotificationOutlastsTheServerAndRunsNoTaskAgain(t *testing.T) {
	u, hook := newUser(t), newNotifiedHook(t)
	model := u.useModel(llm.OpenAIChat, standin.InOrder(write("outputs/report.md", "12 sites"), say("It is in report.md.")))
	hook.refusing.Store(true)
	task := u.run(0, "run", "Count the sites", "--to", hook.URL, "--json").result().Task
	eventually(t, "the refusal", func() bool { return u.notifications(task)[0].Attempts > 0 })
	wantText(t, "the list", u.run(0, "notify", "list").stdout.String(), "pending", "403 Forbidden", "closed today", "Done: Count the sites")
	u.run(0, "stop")

	u.run(0, "notify", "retry", u.notifications("--status", "pending")[0].ID)
	hook.refusing.Store(false)
	u.run(0, "notify", "retry", "--all")
	got := hook.next(t)
	wantEqual(t, "the notification", []any{got.Kind, got.Task, got.Status, got.Answer, got.Files[0].Name, string(got.Files[0].Content)},
		[]any{"result", task, "done", "It is in report.md.", "report.md", "12 sites"})
	eventually(t, "its status", func() bool { return u.notifications()[0].Status == "sent" })
	wantEqual(t, "calls of the model", len(model.Requests()), 2)
	u.run(0, "rm", task)
	wantEqual(t, "notifications of a removed task", len(u.notifications()), 0)
}

func TestAQuestionIsToldWithTheCommandThatAnswersIt(t *testing.T) {
	u, hook := newUser(t), newNotifiedHook(t)
	u.Env = append(u.Env, "HOOK="+hook.URL)
	u.useModel(llm.OpenAIChat, standin.InOrder(standin.Use("ask_user_question", standin.Args{"question": "Which colour?"}), say("Red it is.")),
		"[notify]", `to = "chat"`, `destinations.chat.to_env = "HOOK"`)
	u.run(3, "run", "Paint it")
	asked := hook.next(t)
	wantEqual(t, "the command", asked.Commands[1], "halley answer "+asked.Request.ID+` "TEXT"`)
	u.run(0, "answer", asked.Request.ID, "Red")
	wantEqual(t, "the answer", hook.next(t).Answer, "Red it is.")
}

func TestDestinationsCanBeTestedAndBadOnesStartNoTask(t *testing.T) {
	u, hook := newUser(t), newNotifiedHook(t)
	u.useModel(llm.OpenAIChat, standin.InOrder(say("Done.")))
	wantText(t, "the refusal", u.run(2, "run", "Report", "--to", "ada@example.com").stderr.String(), "[notify.smtp]")
	wantEqual(t, "tasks", len(u.tasks()), 0)

	wantText(t, "a test", u.run(0, "notify", "test", hook.URL).stdout.String(), "/…: sent")
	wantEqual(t, "its kind", hook.next(t).Kind, "test")
	hook.refusing.Store(true)
	wantText(t, "a failed test", u.run(1, "notify", "test", "--json", hook.URL).stdout.String(), `"sent":false`, "403")
	wantText(t, "a test of nothing", u.run(2, "notify", "test").stderr.String(), "nowhere to send")
	wantText(t, "an unknown id", u.run(2, "notify", "retry", "nosuch").stderr.String(), "halley notify list")
}
