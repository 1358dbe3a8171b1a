package api_test

import (
	"net/http"
	"strings"
	"testing"

	"halley/internal/api"
	"halley/internal/event"
)

const goal = `{"goal": "Say done."}`

func TestLifeOfATask(t *testing.T) {
	s := newSite(t, answers())
	s.check([]exchange{{"GET /tasks", "", 200, `{"tasks":[]}`}})
	id := s.create(goal)
	if result := s.rest(id); result.Status != event.Done || result.Answer != "Done." || result.CostUSD <= 0 {
		t.Fatalf("got %+v", result)
	}
	s.check([]exchange{
		{"GET /tasks/" + id[:len(id)-2], "", 200, `"files":[],"sources":[],"citations":[],"requests":[]`},
		{"GET /tasks?limit=1", "", 200, id},
		{"POST /tasks/" + id + "/resume", "", 204, ""},
		{"POST /tasks/" + id + "/messages", `{"text": "Once more."}`, 204, ""},
		{"GET /tasks/" + id + "/events?until_rest=true", "", 200, "Once more."},
		{"POST /tasks/" + id + "/messages", `{}`, 422, "bad_input"},
		{"DELETE /tasks/" + id, "", 204, ""},
		{"GET /tasks/" + id, "", 404, "There is no task"},
		{"GET /models", "", 200, "lab/one"},
		{"GET /server", "", 200, `"version":"test"`},
	})
}

func TestPauseAndCancel(t *testing.T) {
	s := newSite(t, neverAnswers)
	id := s.create(goal)
	for _, step := range []struct {
		verb string
		want event.Status
	}{{"pause", event.Waiting}, {"cancel", event.Cancelled}} {
		s.check([]exchange{{"POST /tasks/" + id + "/" + step.verb, "", 204, ""}})
		if result := s.rest(id); result.Status != step.want {
			t.Errorf("after %s: %+v", step.verb, result)
		}
	}
}

func TestRequestIsSettledOnce(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(`{"goal": "Say done.", "budget_usd": 0.000001}`)
	waiting := s.rest(id)
	if len(waiting.Requests) != 1 || waiting.Requests[0].Kind != event.Budget {
		t.Fatalf("got %+v", waiting)
	}
	request := "POST /requests/" + waiting.Requests[0].ID
	s.check([]exchange{{request + "/deny", "", 200, id}})
	if result := s.rest(id); len(result.Requests) > 0 {
		t.Errorf("got %+v", result)
	}
	s.check([]exchange{{request + "/approve", `{"text": "After all."}`, 409, "conflict"}})
}

func TestBadRequestsAreNamedAndCreateNothing(t *testing.T) {
	deep := strings.Repeat(`{"not":`, api.MaxJSONDepth) + "{}" + strings.Repeat("}", api.MaxJSONDepth)
	newSite(t, answers()).check([]exchange{
		{"POST /tasks", "", 400, "body is required"},
		{"POST /tasks", `{"goal": "Go."`, 400, "unexpected end"},
		{"POST /tasks", `goal=Go`, 400, "invalid character"},
		{"POST /tasks", `[]`, 422, "expected object"},
		{"POST /tasks", `{}`, 422, "goal"},
		{"POST /tasks", `{"goal": " "}`, 422, "goal"},
		{"POST /tasks", `{"goal": 7}`, 422, "body.goal"},
		{"POST /tasks", `{"goal": "Go.", "budget": 1, "note": "` + strings.Repeat("x", 5000) + `"}`, 422, "body.budget"},
		{"POST /tasks", `{"goal": "Go.", "budget_usd": -1}`, 422, "body.budget_usd"},
		{"POST /tasks", `{"goal": "Go.", "timeout_seconds": 1e30}`, 422, "body.timeout_seconds"},
		{"POST /tasks", `{"goal": "Go.", "mode": "reckless"}`, 422, "read-only"},
		{"POST /tasks", `{"goal": "Go.", "model": "nobody/nothing"}`, 422, "bad_settings"},
		{"POST /tasks", "{\"goal\": \"caf\xe9\"}", 400, "not UTF-8"},
		{"POST /tasks", `{"goal": "Go.", "schema": ` + deep + `}`, 400, "nested"},
		{"POST /tasks", `{"goal": "` + strings.Repeat("x", api.MaxJSONBytes) + `"}`, 413, "4 MiB"},
		{"GET /tasks?limit=0", "", 422, "query.limit"},
		{"GET /tasks?limt=5", "", 422, "query.limt"},
		{"GET /tasks/nosuch/events", "", 404, "not_found"},
		{"GET /tasks/nosuch/files", "", 404, "not_found"},
		{"GET /tasks/%25", "", 404, "not_found"},
		{"POST /tasks/nosuch/messages", `{"text": "Hello."}`, 404, "not_found"},
		{"POST /requests/nosuch/answer", `{"text": "Yes."}`, 404, "There is no request"},
		{"PUT /tasks", goal, 405, "POST"},
		{"GET /nowhere", "", 404, "openapi.json"},
		{"GET /tasks", "", 200, `{"tasks":[]}`},
	})
}

func TestBodyAsUsersSendIt(t *testing.T) {
	s := newSite(t, answers())
	const clean = `{"goal": "Café"}`
	var wide strings.Builder
	for _, r := range "\ufeff" + clean + "\r\n" {
		wide.Write([]byte{byte(r), byte(r >> 8)})
	}
	for body, kind := range map[string]string{
		clean:            "application/x-www-form-urlencoded",
		"\ufeff" + clean: "application/json; charset=utf-8",
		wide.String():    "",
	} {
		if got := s.rest(s.create(body, "Content-Type", kind)).Goal; got != "Café" {
			t.Errorf("%q as %s: the goal is %q", body, kind, got)
		}
	}
}

func TestTaskIsHiddenFromOtherUsers(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(goal)
	table := []exchange{{"GET /tasks", "", 200, `{"tasks":[]}`}, {"POST /tasks/" + id + "/messages", `{"text": "Mine."}`, 404, "not_found"}}
	for _, line := range []string{"GET #", "GET #/events", "GET #/files", "GET #/files/inputs/a", "POST #/pause", "POST #/resume", "POST #/cancel", "DELETE #"} {
		table = append(table, exchange{strings.Replace(line, "#", "/tasks/"+id, 1), "", 404, "There is no task"})
	}
	s.behind(func(*http.Request) (string, bool) { return "guest", true }).check(table)
}
