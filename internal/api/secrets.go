package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/vault"
)

// Secrets is what the API asks of *vault.Vault. None of it gives a value back.
type Secrets interface {
	Set(ctx context.Context, owner string, secret vault.Secret, value string) error
	List(ctx context.Context, owner string) ([]vault.Secret, error)
	Remove(ctx context.Context, owner, name string) error
	Reset(ctx context.Context, owner string) error
}

// NewSecret is the body that stores a secret.
type NewSecret struct {
	Value    string `json:"value" writeOnly:"true" doc:"The credential. No route returns it."`
	Host     string `json:"host" doc:"The HOST or HOST:PORT that gets it."`
	Header   string `json:"header,omitempty" doc:"The header that carries it, with {} for the value. The default is Bearer, and Basic for git."`
	Variable string `json:"variable,omitempty" doc:"A variable that holds a placeholder in sandboxes."`
	AskReads bool   `json:"ask_reads,omitempty" doc:"Reads at the host need consent too."`
}

// SecretList is secrets in the order of their names.
type SecretList struct {
	Secrets []vault.Secret `json:"secrets"`
}

// SecretName is the parameter of the routes of one secret.
type SecretName struct {
	Name string `path:"name"`
}

func (a *API) addSecrets() {
	const path = Prefix + "/secrets"
	route(a, huma.Operation{OperationID: "list-secrets", Method: http.MethodGet, Path: path, Summary: "List secrets, without their values"}, a.listSecrets)
	route(a, withJSON(huma.Operation{
		OperationID: "set-secret", Method: http.MethodPut, Path: path + "/{name}", Summary: "Store or replace a secret",
	}), a.setSecret)
	route(a, huma.Operation{OperationID: "remove-secret", Method: http.MethodDelete, Path: path + "/{name}", Summary: "Delete a secret"}, a.removeSecret)
	route(a, huma.Operation{
		OperationID: "reset-vault", Method: http.MethodPost, Path: Prefix + "/vault/reset", Summary: "Delete every secret, and give up a lost key",
	}, a.resetVault)
}

func (a *API) listSecrets(ctx context.Context, user string, _ *nothing) (*reply[SecretList], error) {
	secrets, err := a.Secrets.List(ctx, user)
	return &reply[SecretList]{SecretList{Secrets: secrets}}, err
}

type setSecretInput struct {
	SecretName
	Body NewSecret
}

func (a *API) setSecret(ctx context.Context, user string, in *setSecretInput) (*nothing, error) {
	secret := vault.Secret{Name: in.Name, Host: in.Body.Host, Header: in.Body.Header, Variable: in.Body.Variable, AskReads: in.Body.AskReads}
	return nil, a.Secrets.Set(ctx, user, secret, in.Body.Value)
}

func (a *API) removeSecret(ctx context.Context, user string, in *SecretName) (*nothing, error) {
	return nil, naming("secret", in.Name, a.Secrets.Remove(ctx, user, in.Name))
}

func (a *API) resetVault(ctx context.Context, user string, _ *nothing) (*nothing, error) {
	return nil, a.Secrets.Reset(ctx, user)
}
