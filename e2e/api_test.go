package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestTheHTTPAPIWithItsToken(t *testing.T) {
	const token = "owner-token-5d41402abc4b2a76"
	u := newUser(t)
	u.useModel(llm.Anthropic, standin.Steps(write("outputs/note.txt", "Hello."), say("See outputs/note.txt.")))
	u.Env = append(u.Env, "HALLEY_TOKEN="+token)
	// This leaves a background server, which must give way.
	u.tasks()
	serve := u.start("serve", "--listen", "127.0.0.1:0")
	var address string
	eventually(t, "the server to listen", func() bool {
		server, _ := u.Server()
		address = server.Address
		return address != ""
	})
	call := func(status int, method, path, body string, headers ...string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address+path, strings.NewReader(body))
		must(t, err)
		request.Header.Set("Content-Type", "application/json")
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			request.Header.Set(name, value)
		}
		response, err := (&http.Client{Timeout: patience}).Do(request)
		must(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != status {
			t.Fatalf("%s %s: want %d, got %s (%v): %s", method, path, status, response.Status, err, text)
		}
		return string(text)
	}
	const bearer, note = "Authorization: Bearer " + token, `{"goal":"Write a note."}`

	call(http.StatusOK, "GET", "/healthz", "")
	call(http.StatusUnauthorized, "POST", "/api/v1/tasks", note)
	call(http.StatusUnauthorized, "POST", "/api/v1/tasks", note, "Authorization: Bearer wrong")
	call(http.StatusNotFound, "GET", "/api/v1/tasks/nothing", "", bearer)
	wantText(t, "the OpenAPI document", call(http.StatusOK, "GET", "/api/v1/openapi.json", "", bearer), "/api/v1/tasks/{id}/events")

	id := decode[struct{ ID string }](t, call(http.StatusCreated, "POST", "/api/v1/tasks", note, bearer)).ID
	task := "/api/v1/tasks/" + id
	wantText(t, "the events", call(http.StatusOK, "GET", task+"/events?until_rest=true", "", bearer), "id: 1\n", "task.created", "task.ended")
	later := call(http.StatusOK, "GET", task+"/events?until_rest=true", "", bearer, "Last-Event-ID: 2")
	wantEqual(t, "events 2 and 3 after event 2", []bool{strings.Contains(later, "id: 2\n"), strings.Contains(later, "id: 3\n")}, "[false true]")
	got := decode[result](t, call(http.StatusOK, "GET", task, "", bearer))
	wantEqual(t, "the result", fmt.Sprintln(got.Status, got.Answer, got.Files), "done See outputs/note.txt. [note.txt]\n")
	wantEqual(t, "the file", call(http.StatusOK, "GET", task+"/files/outputs/note.txt", "", bearer), "Hello.")
	wantEqual(t, "the task that the command line sees", u.tasks()[0].Task, id)

	u.run(0, "stop")
	serve.ends(0)
}
