package e2e

import (
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestACredentialThatAnAgentAsksForReachesItsHostAlone(t *testing.T) {
	const value = "tok-5e1d09c2a77b41f3"
	u, office := newUser(t), newPostOffice(t, nil)
	model := u.useModel(llm.Anthropic, standin.Steps(
		standin.Use("request_secret", standin.Args{"name": "office", "host": office.host(), "reason": "To read the mail."}),
		bash("curl -s "+office.URL+"/read"), say("Read.")), reachable(office))
	waiting := u.run(3, "run", "Read the mail.", "--json").result()
	request := waiting.Requests[0].ID
	wantText(t, "the list", u.run(0, "requests").stdout.String(), request, office.host())
	u.run(2, "answer", request, value).wantMessage("Nothing was stored")
	answer := u.command("answer", request, "-")
	answer.Stdin = strings.NewReader("\ufeff" + value + "\r\n")
	answer.ends(0)
	u.run(0, "resume", waiting.Task)
	wantEqual(t, "the credential", office.received()[0].Header.Get("Authorization"), "Bearer "+value)

	listed := u.run(0, "secret", "list", "--json").stdout.String()
	wantText(t, "the secrets", listed, `"name":"office"`)
	seen := listed + transcript(newest(model)) + u.run(0, "show", waiting.Task, "--events", "--json").stdout.String()
	wantEqual(t, "the value is shown", strings.Contains(seen, value), false)
	u.run(0, "secret", "rm", "office")
	u.run(2, "secret", "rm", "office")
}

func TestAGrantForAlwaysHoldsUntilItIsRevoked(t *testing.T) {
	u, office := newUser(t), newPostOffice(t, nil)
	u.useModel(llm.OpenAIChat, standin.Steps(bash("curl -s -d note "+office.URL+"/notes"), say("Noted.")), reachable(office))
	first := u.run(3, "run", "Take a note.", "--json").result()
	u.run(0, "approve", first.Requests[0].ID, "--for", "always")
	u.run(0, "resume", first.Task)
	u.run(0, "run", "Take another.")
	grants := decode[[]struct{ ID string }](t, u.run(0, "grant", "list", "--json").stdout.String())
	u.run(0, "grant", "revoke", grants[0].ID)
	u.run(3, "run", "Take a third.")
	wantEqual(t, "the sends", office.writes(), []string{"POST /notes note", "POST /notes note"})
}

func TestAForkStartsFromTheFilesOfItsTurn(t *testing.T) {
	u := newUser(t)
	u.useModel(llm.OpenAIChat, standin.Steps(
		bash("echo one >> outputs/log.txt"), say("First."), bash("echo two >> outputs/log.txt"), say("Second.")))
	task := u.run(0, "run", "Begin.", "--json").result().Task
	u.run(0, "send", task, "Go on.")
	wantText(t, "the task", u.run(0, "show", task).stdout.String(), "2 turns")
	u.run(2, "fork", task, "--turn", "3")
	u.run(0, "fork", task, "--turn", "1", "--out", "early")
	u.wantFile("early/log.txt", "one\n")
	fork := u.run(0, "fork", task, "Go another way.", "--turn", "1", "--out", "other", "--json").result()
	u.wantFile("other/log.txt", "one\ntwo\n")
	wantEqual(t, "the fork's answer, and whether it is new", []any{fork.Answer, fork.Task != task}, "[Second. true]")
}
