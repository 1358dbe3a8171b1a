package api_test

import (
	"strings"
	"testing"

	"halley/internal/api"
	"halley/internal/task"
	"halley/internal/testkit/standin"
)

const credential = "t0ken-for-the-tests"

// wantNowhere checks that no route that reads gives the credential back.
func (s *site) wantNowhere(lines ...string) {
	s.t.Helper()
	for _, line := range append(lines, "GET /secrets", "GET /secrets/wiki", "GET /requests", "GET /tasks") {
		if body := s.do(line, "").body; strings.Contains(body, credential) {
			s.t.Errorf("%s gives the value: %s", line, body)
		}
	}
}

func TestSecretRoutes(t *testing.T) {
	s := newSite(t, answers())
	s.check([]exchange{
		{"GET /secrets", "", 200, `{"secrets":[]}`},
		{"PUT /secrets/wiki", `{"host": "Wiki.example:443", "value": "` + credential + `", "header": "X-Key:{}", "ask_reads": true}`, 204, ""},
		{"GET /secrets", "", 200, `"name":"wiki","host":"wiki.example","header":"X-Key: {}","ask_reads":true`},
		{"PUT /secrets/wiki", `{"host": "wiki.example", "value": "a"}`, 422, "fewer than 6"},
		{"PUT /secrets/a%20b", `{"host": "wiki.example", "value": "` + credential + `"}`, 422, "name"},
	})
	s.wantNowhere()
	for _, body := range []string{`{"value": "%"}`, `{"host": 1, "value": "%"}`, `{"host": "a.example", "value": ["%"]}`, `{"value": "%"`, `%`} {
		if got := s.do("PUT /secrets/wiki", strings.ReplaceAll(body, "%", credential)); got.status < 400 || strings.Contains(got.body, credential) {
			t.Errorf("%s: got %d %s", body, got.status, got.body)
		}
	}
	s.check([]exchange{
		{"DELETE /secrets/wiki", "", 204, ""},
		{"DELETE /secrets/wiki", "", 404, "halley secret list"},
		{"DELETE /secrets/%00", "", 404, "halley secret list"},
		{"POST /vault/reset", "", 204, ""},
	})
}

func TestAFormsAnswerGoesToTheVaultAlone(t *testing.T) {
	s := newSite(t, standin.Steps(
		standin.Use("request_secret", standin.Args{"name": "wiki", "host": "wiki.example", "reason": "To read the wiki."}), standin.Say("Done.")))
	id := s.create(goal)
	s.rest(id)
	requests := decode[api.RequestList](t, s.do("GET /requests", "")).Requests
	if len(requests) != 1 || requests[0].Task != id || requests[0].Secret == nil {
		t.Fatalf("got %+v", requests)
	}
	request := "POST /requests/" + requests[0].ID
	s.check([]exchange{
		{request + "/approve", `{"for": "ever"}`, 422, "body.for"},
		{request + "/answer", `{"text": "abc"}`, 422, "fewer than 6"},
		{request + "/answer", `{"text": "` + credential + `"}`, 200, id},
		{"GET /secrets", "", 200, `"host":"wiki.example"`},
		{"GET /requests", "", 200, `{"requests":[]}`},
	})
	s.wantNowhere("GET /tasks/"+id+"/events?until_rest=true", "GET /tasks/"+id)
}

func TestGrantRoutes(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(`{"goal": "Tidy up", "allow": ["put a.example/notes"], "on_request": "deny"}`)
	given := decode[task.Grant](t, s.do("POST /grants", `{"grant": "post https://B.example/v1/"}`))
	s.check([]exchange{
		{"GET /grants", "", 200, `"grant":"PUT a.example/notes","task":"` + id},
		{"GET /grants", "", 200, `"grant":"POST b.example/v1"`},
		{"POST /grants", `{"grant": "b.example", "task": "` + id[:6] + `"}`, 201, id},
		{"POST /grants", `{"grant": "b.example", "task": "nosuch"}`, 404, "halley tasks"},
		{"POST /grants", `{"grant": "*"}`, 422, "is not a grant"},
		{"POST /tasks", `{"goal": "Tidy up", "on_request": "ignore"}`, 422, "on_request"},
		{"DELETE /grants/" + given.ID, "", 204, ""},
		{"DELETE /grants/" + given.ID, "", 404, "halley grant list"},
	})
}

func TestForkRoute(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(goal)
	s.rest(id)
	s.check([]exchange{
		{"POST /tasks/" + id + "/fork", `{"turn": 2}`, 422, "no turn 2"},
		{"POST /tasks/" + id + "/fork", `{"turn": -1}`, 422, "body.turn"},
		{"POST /tasks/nosuch/fork", "", 404, "halley tasks"},
	})
	fork := decode[api.CreatedTask](t, s.do("POST /tasks/"+id+"/fork", "")).ID
	if got := s.rest(fork); fork == id || got.Answer != "Done." || got.Turns != 1 {
		t.Errorf("got %+v", got)
	}
}
