package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/event"
)

type settleInput struct {
	ID   string `path:"id" doc:"The request's id, or a prefix that no other shares."`
	Body *Reply
}

func (a *API) addRequests() {
	a.addDecision("approve", "Approve a request", event.Approved)
	a.addDecision("deny", "Deny a request", event.Denied)
	a.addDecision("answer", "Answer a request in words", event.Answered)
}

func (a *API) addDecision(verb, summary string, decision event.Decision) {
	op := huma.Operation{OperationID: verb + "-request", Method: http.MethodPost, Path: Prefix + "/requests/{id}/" + verb, Summary: summary}
	route(a, withJSON(op), func(ctx context.Context, user string, in *settleInput) (*reply[SettledRequest], error) {
		var text string
		if in.Body != nil {
			text = in.Body.Text
		}
		id, err := a.Tasks.Settle(ctx, user, event.RequestSettled{ID: in.ID, Decision: decision, Text: text})
		return &reply[SettledRequest]{SettledRequest{Task: id}}, naming("request", in.ID, err)
	})
}
