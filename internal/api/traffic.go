package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/egress"
)

// Traffic is what the API asks of *egress.Proxy.
type Traffic interface {
	Traffic(ctx context.Context, owner, id string) ([]egress.Exchange, error)
}

// TrafficList holds a task's requests to the network, the oldest first.
type TrafficList struct {
	Traffic []egress.Exchange `json:"traffic" nullable:"false"`
}

func (a *API) addTraffic() {
	route(a, huma.Operation{
		OperationID: "list-traffic", Method: http.MethodGet, Path: taskPath + "/traffic", Summary: "List a task's requests to the network",
	}, func(ctx context.Context, user string, in *TaskID) (*reply[TrafficList], error) {
		entries, err := a.Traffic.Traffic(ctx, user, in.ID)
		if err != nil {
			return nil, naming("task", in.ID, err)
		}
		return &reply[TrafficList]{TrafficList{append([]egress.Exchange{}, entries...)}}, nil
	})
}
