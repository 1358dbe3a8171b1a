package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/task"
)

// NewGrant is the body that gives a grant.
type NewGrant struct {
	Grant string `json:"grant" doc:"TOOL, or [METHOD[,METHOD] ]HOST[:PORT][/PREFIX]."`
	Task  string `json:"task,omitempty" doc:"The one task that it is for. Without it, the grant holds for all until revoked."`
}

// GrantList is grants, the oldest first.
type GrantList struct {
	Grants []task.Grant `json:"grants"`
}

type grantInput struct {
	ID string `path:"id" doc:"The grant's id, or a prefix that no other shares."`
}

func (a *API) addGrants() {
	const path = Prefix + "/grants"
	route(a, huma.Operation{OperationID: "list-grants", Method: http.MethodGet, Path: path, Summary: "List what tasks may do without asking"}, a.listGrants)
	route(a, withJSON(huma.Operation{
		OperationID: "add-grant", Method: http.MethodPost, Path: path, Summary: "Give a grant", DefaultStatus: http.StatusCreated,
	}), a.addGrant)
	route(a, huma.Operation{OperationID: "revoke-grant", Method: http.MethodDelete, Path: path + "/{id}", Summary: "Take a grant back"}, a.revokeGrant)
}

func (a *API) listGrants(ctx context.Context, user string, _ *nothing) (*reply[GrantList], error) {
	grants, err := a.Tasks.Grants(ctx, user)
	return &reply[GrantList]{GrantList{Grants: grants}}, err
}

func (a *API) addGrant(ctx context.Context, user string, in *struct{ Body NewGrant }) (*reply[task.Grant], error) {
	grant, err := a.Tasks.Grant(ctx, user, in.Body.Grant, in.Body.Task)
	return &reply[task.Grant]{grant}, naming("task", in.Body.Task, err)
}

func (a *API) revokeGrant(ctx context.Context, user string, in *grantInput) (*nothing, error) {
	return nil, naming("grant", in.ID, a.Tasks.Revoke(ctx, user, in.ID))
}
