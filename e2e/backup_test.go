package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/pgtest"
	"halley/internal/testkit/standin"
)

func TestARestoredTaskAsksAgainForAnApprovalThatWasUsedSince(t *testing.T) {
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		t.Run(database, func(t *testing.T) {
			u := newUser(t)
			// An approval stays unused while another call of the same reply is running.
			release := make(chan struct{})
			office := newPostOffice(t, func(_ http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/slow" {
					select {
					case <-release:
					case <-r.Context().Done():
					}
				}
				return false
			})
			settings := []string{reachable(office)}
			if database == "PostgreSQL" {
				settings = append(settings, "[store]", `url = "`+pgtest.URL(t)+`"`)
			}
			u.useModel(llm.OpenAIChat, standin.Steps(
				bash("echo before > outputs/log.txt; ln -s outputs/log.txt log; curl -s -d order "+office.URL+"/buy").
					And("fetch_url", standin.Args{"url": office.URL + "/slow"}),
				bash("echo after >> log"), say("Ordered.")), settings...)
			u.run(0, "schedule", "add", "Report.", "--cron", "0 9 1 1 *", "--trial=false")
			task := strings.TrimSpace(u.run(0, "run", "Order.", "--detach").stdout.String())
			eventually(t, "the request", func() bool { return len(u.show(task).Requests) > 0 })
			asked := u.show(task)
			must(t, u.Call(t.Context(), http.MethodPost, "/requests/"+asked.Requests[0].ID+"/approve", struct{}{}, nil))

			u.run(0, "backup", "saved.tar.gz").wantMessage("tasks: 1", "key is not in it")
			info, err := os.Stat(filepath.Join(u.Work, "saved.tar.gz"))
			must(t, err)
			wantEqual(t, "the archive's mode, and the sends so far", []any{info.Mode(), office.writes()}, "[-rw------- []]")
			close(release)
			u.run(0, "resume", task)
			u.run(2, "restore", "saved.tar.gz", "--replace").wantMessage("halley stop")
			u.run(0, "stop")
			u.run(2, "restore", "saved.tar.gz").wantMessage("--replace")
			wantText(t, "the report", u.run(0, "restore", "saved.tar.gz", "--replace").stderr.String(), "paused (1)", "before-restore-")

			must(t, u.Follow(t.Context(), u.tasks()[0].Task, "until_rest=true", func(string) bool { return true }))
			wantText(t, "the reason", u.show(task).Reason, "paused")
			wantText(t, "the schedules", u.run(0, "schedule", "list", "--json").stdout.String(), `"paused"`)
			again := u.run(3, "resume", task, "--json").result()
			if len(again.Requests) != 1 || again.Requests[0].ID == asked.Requests[0].ID {
				t.Fatalf("want a new request, got %v", again.Requests)
			}
			u.decideNext(task, "deny", "order")
			u.run(0, "resume", task, "--out", ".")
			u.wantFile("log.txt", "before\nafter\n")
			wantEqual(t, "the sends", office.writes(), []string{"POST /buy order"})
		})
	}
}

func TestABackupInMidCommandMovesToAnotherHomeWithItsKey(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	office := newPostOffice(t, nil)
	u.useModel(llm.Anthropic, standin.Steps(
		bash("echo kept > ~/note; "+sleep.command()), bash("cat ~/note > outputs/note.txt; curl -s "+office.URL+"/read"), say("Finished.")), reachable(office))
	set := u.command("secret", "set", "office", "--host", office.host())
	set.Stdin = strings.NewReader("a-value-to-keep\n")
	set.ends(0)
	task := strings.TrimSpace(u.run(0, "run", "Work.", "--detach").stdout.String())
	eventually(t, "the command to start", sleep.runs)
	wantText(t, "the report", u.run(0, "backup", "saved.tar.gz", "--with-key", "--json").stdout.String(), `"has_key":true`, `"secrets":1`)
	u.run(0, "stop")

	must(t, os.RemoveAll(u.Home))
	wantText(t, "the report", u.run(0, "restore", "saved.tar.gz", "--json").stdout.String(), `"paused":["`+task+`"]`)
	u.run(0, "resume", task, "--out", ".")
	u.wantFile("note.txt", "kept\n")
	wantEqual(t, "the credential", office.received()[0].Header.Get("Authorization"), "Bearer a-value-to-keep")
}

func TestPruneRemovesOnlyTasksThatEndedLongEnoughAgo(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	u.useModel(llm.OpenAIChat, func(request *standin.Request) standin.Reply {
		switch goal := transcript(request); {
		case strings.Contains(goal, "Ask me."):
			return standin.Use("ask_user_question", standin.Args{"question": "Which?"})
		case strings.Contains(goal, "Keep serving."):
			return standin.Steps(standin.Use("bash", standin.Args{"command": sleep.command() + " &", "keep": true}), say("Serving."))(request)
		}
		return standin.Steps(write("outputs/a.txt", "a"), say("Finished."))(request)
	})
	ended := u.run(0, "run", "Write.", "--json").result().Task
	u.run(3, "run", "Ask me.")
	u.run(0, "run", "Keep serving.")
	u.run(2, "prune").wantMessage("--older-than")
	u.run(2, "prune", "--older-than", "3m").wantMessage("hours, days or weeks")
	u.run(0, "prune", "--older-than", "1h").wantMessage("No task")
	wantText(t, "the dry run", u.run(0, "prune", "--older-than", "0d", "--dry-run").stdout.String(), ended)
	wantEqual(t, "tasks after the dry run", len(u.tasks()), 3)

	pruned := decode[struct{ Tasks []result }](t, u.run(0, "prune", "--older-than", "0d", "--json").stdout.String())
	_, err := os.Stat(filepath.Join(u.Home, "tasks", ended))
	wantEqual(t, "pruned, left, and the folder gone", []any{len(pruned.Tasks), len(u.tasks()), os.IsNotExist(err)}, []any{1, 2, true})
}
