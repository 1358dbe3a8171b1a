package api_test

import (
	"regexp"
	"strings"
	"testing"
)

type document struct {
	OpenAPI    string
	Paths      map[string]map[string]struct{ OperationID string }
	Components struct{ Schemas map[string]map[string]any }
}

func TestDocumentIsWhole(t *testing.T) {
	got := newSite(t, answers()).do("GET /openapi.json", "")
	spec := decode[document](t, got)
	if !strings.HasPrefix(spec.OpenAPI, "3.1") || spec.Paths["/api/v1/tasks/{id}/files/{path}"]["get"].OperationID != "get-file" {
		t.Errorf("got %+v", spec.Paths)
	}
	for name, open := range map[string]bool{"TaskResult": true, "Event": true, "NewTask": false, "Reply": false} {
		if got := spec.Components.Schemas[name]["additionalProperties"]; got != open {
			t.Errorf("%s takes more fields: %v", name, got)
		}
	}
	for _, reference := range regexp.MustCompile(`"#/components/schemas/(\w+)"`).FindAllStringSubmatch(got.body, -1) {
		if spec.Components.Schemas[reference[1]] == nil {
			t.Errorf("%s leads nowhere", reference[0])
		}
	}
}

func TestEveryRouteButHealthNeedsTheToken(t *testing.T) {
	s := newSite(t, answers())
	table := []exchange{{"GET /healthz?now=1", "", 200, `"ok"`}, {"GET /openapi.json", "", 401, "Bearer"}, {"GET /nowhere", "", 401, "Bearer"}}
	// A webhook takes a signature in the token's place, and is refused alike without one.
	withoutBraces := strings.NewReplacer("{", "", "}", "")
	for path, methods := range decode[document](t, s.do("GET /openapi.json", "")).Paths {
		for method := range methods {
			if below, ok := strings.CutPrefix(path, "/api/v1"); ok {
				table = append(table, exchange{strings.ToUpper(method) + " " + withoutBraces.Replace(below), goal, 401, "unauthorized"})
			}
		}
	}
	if len(table) < 18 {
		t.Errorf("only %d routes", len(table))
	}
	s.check(table, "Authorization", "")
	s.check(table, "Authorization", "Bearer wrong")
}
