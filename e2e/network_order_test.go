package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// mover is a user whose model runs commands against an office, which fails at
// /broken, hangs up at /lost and never answers at /slow. URL in a command stands
// for the office.
func mover(t *testing.T, commands ...string) (*user, *postOffice, *standin.Server) {
	u, office := newUser(t), newPostOffice(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/lost":
			panic(http.ErrAbortHandler)
		case "/slow":
			<-r.Context().Done()
		case "/broken":
			w.WriteHeader(http.StatusInsufficientStorage)
		}
		return false
	})
	var script []standin.Reply
	for _, command := range commands {
		script = append(script, bash(strings.ReplaceAll(command, "URL", office.URL)))
	}
	return u, office, u.useModel(llm.OpenAIChat, attempts(script), reachable(office))
}

func TestACommandsWritesKeepTheirOrderAndStopAtTheFirstThatFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		path, verb, told string
		want             []string
	}{
		"approved":   {"/archive", "approve", "Receipt for /inbox", []string{"PUT /archive a", "DELETE /inbox", "POST /log b"}},
		"denied":     {"/archive", "deny", "did not approve", nil},
		"withdrawn":  {"/archive", "", "withdrawn", nil},
		"failed":     {"/broken", "approve", "HTTP 507", []string{"PUT /broken a"}},
		"unanswered": {"/lost", "approve", "may or may not", []string{"PUT /lost a"}},
	} {
		t.Run(name, func(t *testing.T) {
			u, office, model := mover(t, "curl -s -X PUT -d a URL"+c.path+" && curl -s -X DELETE URL/inbox && curl -s -d b URL/log")
			task := u.run(3, "run", "Move.", "--json", "--allow", "DELETE "+office.host()+"/inbox").result().Task
			wantEqual(t, "writes before consent", len(office.writes()), 0)
			if c.verb == "" {
				u.run(0, "send", task, "No, stop.")
			} else {
				u.decideNext(task, c.verb, "and 2 more", "2. DELETE "+office.URL+"/inbox", "1 of 3", "\n\na\n", "3 of 3", "\n\nb\n")
				u.run(0, "resume", task)
			}
			wantEqual(t, "writes", office.writes(), c.want)
			told := transcript(newest(model))
			wantText(t, "the result", told, c.told)
			wantEqual(t, "the rest are named as dropped", strings.Contains(told, "- DELETE "+office.URL+"/inbox\n- POST "+office.URL+"/log]"), len(c.want) < 3)
		})
	}
}

func TestAllLikeSeveralWritesCoversTheirCommonPrefix(t *testing.T) {
	u, office, _ := mover(t, "for i in 1 2; do curl -s -X DELETE URL/items/$i; done", "curl -s -X DELETE URL/items/3", "curl -s -X DELETE URL/users/1")
	waiting := u.run(3, "run", "Tidy.", "--json").result()
	u.run(0, "approve", waiting.Requests[0].ID, "--for", "task")
	u.decideNext(waiting.Task, "deny", "/users/1")
	wantEqual(t, "writes", office.writes(), []string{"DELETE /items/1", "DELETE /items/2", "DELETE /items/3"})
}

func TestAWriteAfterWorkThatNeedsAGrantIsDropped(t *testing.T) {
	u, office, model := mover(t, "curl -s -d a URL/first; curl -s -d b 'URL/file?uploads'; curl -s -d c URL/announce")
	task := u.run(3, "run", "Upload.", "--json").result().Task
	u.decideNext(task, "approve", "/first")
	u.decideNext(task, "approve", "cannot be stored")
	u.run(0, "resume", task)
	wantEqual(t, "writes", office.writes(), []string{"POST /first a"})
	wantText(t, "the result", transcript(newest(model)), "Run that part of the command again", "- POST "+office.URL+"/announce]")
}

func TestAKillAmongApprovedWritesRepeatsNone(t *testing.T) {
	u, arrived := newUser(t), make(chan struct{}, 1)
	office := newPostOffice(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/2" {
			arrived <- struct{}{}
			<-r.Context().Done()
		}
		return false
	})
	model := u.useModel(llm.OpenAIChat, attempts([]standin.Reply{bash("for i in 1 2 3; do curl -s -d x " + office.URL + "/$i; done")}), reachable(office))
	task := u.run(3, "run", "Post.", "--json").result().Task
	u.decideNext(task, "approve", "3 of 3")
	<-arrived
	server, err := u.Server()
	must(t, err)
	must(t, syscall.Kill(server.PID, syscall.SIGKILL))
	u.run(3, "resume", task)
	u.decideNext(task, "approve", "cannot tell whether this took place: POST "+office.URL+"/2")
	u.run(0, "resume", task)
	wantEqual(t, "writes", office.writes(), []string{"POST /1 x", "POST /2 x"})
	wantText(t, "the result", transcript(newest(model)), "Receipt for /1", "confirms that it took place", "- POST "+office.URL+"/3]")
}

func TestAGrantedWriteWithoutAnAnswerIsNotRetried(t *testing.T) {
	u, office, model := mover(t, "curl -s --retry 2 -w '%{http_code}' -d pay URL/lost; curl -s -d pay URL/lost; curl -s -d x URL/other",
		"curl -s --max-time 1 --retry 1 -d pay URL/slow")
	shown := u.run(0, "run", "Pay.", "--allow", "POST "+office.host()).stderr.String()
	wantEqual(t, "writes", office.writes(), []string{"POST /lost pay", "POST /other x", "POST /slow pay"})
	wantText(t, "the terminal", shown, "Outcome unknown: POST "+office.URL+"/lost")
	wantText(t, "the result", transcript(newest(model)), "424", "is unknown", "got no answer")
}
