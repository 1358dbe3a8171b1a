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
	route(a, huma.Operation{
		OperationID: "list-requests", Method: http.MethodGet, Path: Prefix + "/requests", Summary: "List the open requests of all tasks",
	}, a.listRequests)
	a.addDecision("approve", "Approve a request", event.Approved)
	a.addDecision("deny", "Deny a request", event.Denied)
	a.addDecision("answer", "Answer a request in words", event.Answered)
}

func (a *API) listRequests(ctx context.Context, user string, _ *nothing) (*reply[RequestList], error) {
	requests, err := a.Tasks.Requests(ctx, user)
	return &reply[RequestList]{RequestList{Requests: requests}}, err
}

func (a *API) addDecision(verb, summary string, decision event.Decision) {
	op := huma.Operation{OperationID: verb + "-request", Method: http.MethodPost, Path: Prefix + "/requests/{id}/" + verb, Summary: summary}
	route(a, withJSON(op), func(ctx context.Context, user string, in *settleInput) (*reply[SettledRequest], error) {
		settled := event.RequestSettled{ID: in.ID, Decision: decision}
		if in.Body != nil {
			settled.Text, settled.Scope = in.Body.Text, in.Body.For
		}
		id, err := a.Tasks.Settle(ctx, user, settled)
		return &reply[SettledRequest]{SettledRequest{Task: id}}, naming("request", in.ID, err)
	})
}
