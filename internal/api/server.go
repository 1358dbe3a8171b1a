package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

const healthPath = "/healthz"

// Health is the reply of a server that takes requests.
type Health struct {
	Status string `json:"status" enum:"ok"`
}

func (a *API) addServer() {
	route(a, huma.Operation{
		OperationID: "get-server", Method: http.MethodGet, Path: Prefix + "/server", Summary: "Describe the server",
	}, func(ctx context.Context, _ string, _ *nothing) (*reply[ServerInfo], error) {
		return &reply[ServerInfo]{a.Server.Info(ctx)}, nil
	})
	route(a, huma.Operation{
		OperationID: "check-health", Method: http.MethodGet, Path: healthPath, Summary: "Say that the server takes requests",
		// A monitor may add a parameter to defeat caches.
		SkipValidateParams: true, Security: []map[string][]string{{}},
	}, func(context.Context, string, *nothing) (*reply[Health], error) {
		return &reply[Health]{Health{Status: "ok"}}, nil
	})
}
