package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/router"
)

func (a *API) addModels() {
	op := huma.Operation{OperationID: "list-models", Method: http.MethodGet, Path: Prefix + "/models", Summary: "List the models, and the roles that they fill"}
	route(a, op, func(ctx context.Context, _ string, _ *nothing) (*reply[router.Listing], error) {
		listing, err := a.Models.Models(ctx)
		return &reply[router.Listing]{listing}, err
	})
}
