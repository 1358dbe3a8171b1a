// Package canned gives an adapter one fixed response, for tests of the exact
// bytes that hosts send and are sent.
package canned

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"halley/internal/llm"
)

// Host answers every request alike, without a network, and keeps the last.
type Host struct {
	Status int
	Header http.Header
	Body   string

	Requests int
	Request  *http.Request
	Sent     gjson.Result
}

// Stream returns a host that sends each text as one server-sent event.
func Stream(events ...string) *Host {
	var body strings.Builder
	for _, event := range events {
		body.WriteString("data: " + strings.ReplaceAll(event, "\n", " ") + "\n\n")
	}
	return &Host{Body: body.String()}
}

// Endpoint reaches the host.
func (h *Host) Endpoint(dialect string) llm.Endpoint {
	return llm.Endpoint{Dialect: dialect, BaseURL: "https://models.invalid", HTTP: &http.Client{Transport: h}}
}

// RoundTrip makes Host an http.RoundTripper.
func (h *Host) RoundTrip(request *http.Request) (*http.Response, error) {
	sent, err := io.ReadAll(request.Body)
	h.Requests, h.Request, h.Sent = h.Requests+1, request, gjson.ParseBytes(sent)
	return &http.Response{
		Request: request, StatusCode: cmp.Or(h.Status, http.StatusOK), Header: h.Header,
		Body: io.NopCloser(strings.NewReader(h.Body)),
	}, err
}

// WantSent compares a path of the last request with JSON text, or with "" for
// a path that must be absent.
func (h *Host) WantSent(t testing.TB, path, want string) {
	t.Helper()
	const normal = `@pretty:{"sortKeys":true}|@ugly`
	if got := h.Sent.Get(path).Raw; gjson.Get(got, normal).Raw != gjson.Get(want, normal).Raw {
		t.Errorf("%s was sent as\n%s\nwant\n%s", path, got, want)
	}
}

// Ask makes a request that must succeed. The reply's parts have been through
// JSON, as they have after a restart.
func Ask(t testing.TB, client llm.Client, request llm.Request) llm.Reply {
	t.Helper()
	reply, err := client.Stream(t.Context(), request, nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := json.Marshal(reply.Parts)
	reply.Parts = nil
	if err := errors.Join(err, json.Unmarshal(stored, &reply.Parts)); err != nil {
		t.Fatal(err)
	}
	return reply
}

// WantFailure makes a request that must fail in this way, and give no part.
func WantFailure(t testing.TB, client llm.Client, request llm.Request, want llm.Failure) llm.Error {
	t.Helper()
	reply, err := client.Stream(t.Context(), request, nil)
	var failure *llm.Error
	if !errors.As(err, &failure) || failure.Failure != want || len(reply.Parts) > 0 {
		t.Fatalf("got %+v and %#v, want the failure %s", reply, err, want)
	}
	return *failure
}

// Want compares two values.
func Want[T any](t testing.TB, got, want T) {
	t.Helper()
	if difference := diff.Diff(want, got); difference != "" {
		t.Errorf("(-want +got)\n%s", difference)
	}
}

// Conversation is a question, followed by turns of the assistant and the user.
func Conversation(model llm.Model, turns ...[]llm.Part) llm.Request {
	request := llm.Request{Model: model, MaxOutput: 8000, Messages: []llm.Message{{Role: llm.User, Parts: []llm.Part{llm.Text("Go.")}}}}
	for i, parts := range turns {
		request.Messages = append(request.Messages, llm.Message{Role: []llm.Role{llm.Assistant, llm.User}[i%2], Parts: parts})
	}
	return request
}

// Calls is a turn with a call of the tool "look" for each id.
func Calls(ids ...string) []llm.Part {
	var parts []llm.Part
	for _, id := range ids {
		parts = append(parts, llm.Part{Kind: llm.CallPart, Call: &llm.Call{ID: id, Name: "look", Arguments: "{}"}})
	}
	return parts
}

// Results answers every call of a turn with "seen" and the images.
func Results(turn []llm.Part, images ...llm.Image) []llm.Part {
	var parts []llm.Part
	for _, call := range llm.CallsOf(turn) {
		parts = append(parts, llm.Part{Kind: llm.ResultPart, Result: &llm.Result{CallID: call.ID, Name: call.Name, Text: "seen", Images: images}})
	}
	return parts
}
