package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func asksForASummary(request *standin.Request) bool { return len(request.Tools) == 0 }

// The summaries here keep nothing, so whatever survives is the runtime's doing.
func TestTwoThousandStepsOnASmallWindowKeepTheUsersWords(t *testing.T) {
	const (
		// The reply at killAt is lost, so one more is made.
		steps, window   = 2001, 8000
		amendAt, killAt = 500, 1200
		goal            = "Go through the ledger, line by line.\n\n  Only suggest: never delete a line, and keep “Müller & Söhne” <as is>."
		amendment       = "From now on give every amount in euros, and leave 2019 alone."
	)
	u := newUser(t)
	var taken atomic.Int64
	reached, heard := make(chan struct{}, 2), make(chan struct{})
	server := u.vendor(llm.OpenAIChat, standin.Options{Context: window}, func(request *standin.Request) standin.Reply {
		if asksForASummary(request) {
			return say("Some lines were looked at.")
		}
		step := taken.Add(1)
		switch step {
		case amendAt:
			reached <- struct{}{}
			holdUntil(request, heard)
		case killAt:
			reached <- struct{}{}
			<-request.Gone
		}
		switch {
		case step == 1:
			return plan("active")
		case step < steps:
			return write("notes.txt", fmt.Sprintf("Line %d is in order.", step))
		case step == steps:
			return plan("done")
		}
		return say("The ledger is in order.")
	})
	u.useServer(server, window)

	task := strings.TrimSpace(u.run(0, "run", goal, "--budget", "40", "--detach").stdout.String())
	await(t, "the step at which the user speaks", reached)
	u.run(0, "send", task, amendment, "--detach")
	must(t, u.Follow(t.Context(), task, "", func(event string) bool { return !strings.Contains(event, amendment) }))
	amended := len(server.Requests())
	close(heard)
	await(t, "the step at which the server dies", reached)
	u.killServer()
	got := u.run(0, "resume", task, "--json").result()
	wantEqual(t, "the ending and the replies", []any{got.Status, got.Answer, taken.Load()}, []any{"done", "The ledger is in order.", steps + 1})

	requests := server.Requests()
	for i, request := range requests {
		words := []string{goal}
		if i >= amended {
			words = append(words, amendment)
		}
		for _, said := range words {
			if times := strings.Count(transcript(request), said); times != 1 && !asksForASummary(request) {
				t.Fatalf("request %d holds %q %d times:\n%s", i+1, said, times, transcript(request))
			}
		}
	}
	summaries := len(requests) - len(slices.DeleteFunc(requests, asksForASummary))
	t.Logf("%d steps took %d summaries", steps, summaries)
	if summaries == 0 || summaries > steps/5 {
		t.Errorf("%d steps took %d summaries, want some, and at most one in five steps", steps, summaries)
	}
}
