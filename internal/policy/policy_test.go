package policy_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/store"
	"halley/internal/tool"
)

func TestAdmit(t *testing.T) {
	for _, c := range []struct {
		mode   event.Mode
		effect tool.Effect
		want   policy.Verdict
	}{
		{event.ReadOnly, tool.Read, policy.Allow},
		{event.ReadOnly, tool.Local, policy.Allow},
		{event.ReadOnly, tool.External, policy.Refuse},
		{event.Ask, tool.External, policy.Ask},
		{event.Auto, "", policy.Refuse},
	} {
		if got := policy.Admit(c.mode, c.effect); got != c.want {
			t.Errorf("%s, %q: got %d, want %d", c.mode, c.effect, got, c.want)
		}
	}
}

func TestDecide(t *testing.T) {
	send := []policy.Grant{{Tool: "send"}}
	for _, c := range []struct {
		mode      event.Mode
		grants    []policy.Grant
		alwaysAsk bool
		want      policy.Verdict
	}{
		{event.ReadOnly, send, false, policy.Refuse},
		{event.Ask, []policy.Grant{{Tool: "other"}, {Host: "example.com"}}, false, policy.Ask},
		{event.Ask, send, false, policy.Allow},
		{event.Auto, nil, false, policy.Allow},
		{event.Auto, send, true, policy.Ask},
	} {
		if got := policy.Decide(c.mode, c.grants, "send", tool.Action{AlwaysAsk: c.alwaysAsk}); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestGrantsAreReadAsUsersTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		" bash ":                             "bash",
		"localhost":                          "localhost",
		"API.Example.com:443/":               "api.example.com",
		"post, put https://example.com/v1/*": "POST,PUT example.com/v1",
		"http://example.com/a%20b":           "example.com:80/a%20b",
		"WEBSOCKET [::1]:9000":               "WEBSOCKET [::1]:9000",
		"":                                   "",
		"*":                                  "",
		"*.example.com":                      "",
		"me@example.com":                     "",
		"example.com/a?b":                    "",
		"example.com/a/../b":                 "",
		"example.com POST":                   "",
		"ftp://example.com":                  "",
	} {
		if grant, err := policy.ParseGrant(text); grant.String() != want || (err == nil) == (want == "") {
			t.Errorf("%q: got %q, %v", text, grant, err)
		}
	}
}

func TestAGrantCoversOnlyItsHostMethodsAndPrefix(t *testing.T) {
	grant, err := policy.ParseGrant("POST example.com/notes")
	if err != nil {
		t.Fatal(err)
	}
	for request, want := range map[string]bool{
		"POST example.com /notes":                true,
		"POST EXAMPLE.com:443 /notes/7..8":       true,
		"PUT example.com /notes":                 false,
		"POST example.com:80 /notes":             false,
		"POST example.com.example.org /notes":    false,
		"POST a.example.com /notes":              false,
		"POST example.com /notesy":               false,
		"POST example.com /notes/../admin":       false,
		"POST example.com /notes/%2e%2E/admin":   false,
		"POST example.com /notes/..%2fadmin":     false,
		"POST example.com /notes/..%5cadmin":     false,
		"POST example.com /notes/..;x/admin":     false,
		"POST example.com /notes/%252e%252e/top": false,
	} {
		words := strings.Fields(request)
		if got := grant.Covers("bash", &tool.Target{Method: words[0], Host: words[1], Path: words[2]}); got != want {
			t.Errorf("%s: %v", request, got)
		}
	}
}

func TestAnAttemptWaitsForTheRunningOnesBeforeItIsRefused(t *testing.T) {
	for cost, fits := range map[store.Money]bool{10: true, 50: false} {
		synctest.Test(t, func(t *testing.T) {
			budget := policy.NewBudget(100, 0)
			if err := budget.Reserve(t.Context(), 60); err != nil {
				t.Fatal(err)
			}
			second := make(chan error, 1)
			go func() { second <- budget.Reserve(t.Context(), 60) }()
			synctest.Wait()
			if len(second) > 0 {
				t.Fatalf("the second did not wait: %v", <-second)
			}
			budget.Settle(60, cost)
			if _, over := errors.AsType[*policy.OverBudgetError](<-second); over == fits {
				t.Fatalf("after a cost of %d, refused: %v", cost, over)
			}
		})
	}
}

func TestTheGrantOfSeveralActionsIsTheirCommonPrefix(t *testing.T) {
	for lines, want := range map[string]string{
		"DELETE a.test /items/1,DELETE a.test /items/12":          "DELETE a.test/items",
		"PUT a.test /v1/a/b,DELETE a.test /v1/a,PUT a.test /v1/a": "DELETE,PUT a.test/v1/a",
		"POST a.test /a,POST a.test /b":                           "POST a.test",
		"POST a.test /a,POST b.test /a":                           "",
		"POST a.test /a/b,POST a.test /a/../c":                    "",
	} {
		var actions []tool.Action
		for line := range strings.SplitSeq(lines, ",") {
			words := strings.Fields(line)
			actions = append(actions, tool.Action{Target: &tool.Target{Method: words[0], Host: words[1], Path: words[2]}})
		}
		if got := policy.Narrowest("bash", actions...); got != want {
			t.Errorf("%s: got %q, want %q", lines, got, want)
		}
	}
}
