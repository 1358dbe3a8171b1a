package client

import (
	"context"
	"net/http"

	"halley/internal/api"
	"halley/internal/vault"
)

// SetSecret stores a secret, in the place of any with its name.
func (c *Client) SetSecret(ctx context.Context, secret vault.Secret, value string) error {
	path, err := resourcePath("secret", secret.Name)
	if err != nil {
		return err
	}
	body := api.NewSecret{Value: value, Host: secret.Host, Header: secret.Header, Variable: secret.Variable, AskReads: secret.AskReads}
	return c.call(ctx, request{method: http.MethodPut, path: path, body: body}, nil)
}

// Secrets lists the secrets, without their values.
func (c *Client) Secrets(ctx context.Context) ([]vault.Secret, error) {
	var list api.SecretList
	err := c.call(ctx, request{method: http.MethodGet, path: "/secrets"}, &list)
	return list.Secrets, err
}

// RemoveSecret deletes a secret.
func (c *Client) RemoveSecret(ctx context.Context, name string) error {
	path, err := resourcePath("secret", name)
	if err != nil {
		return err
	}
	return c.call(ctx, request{method: http.MethodDelete, path: path}, nil)
}

// ResetVault deletes every secret, and gives up the key.
func (c *Client) ResetVault(ctx context.Context) error {
	return c.call(ctx, request{method: http.MethodPost, path: "/vault/reset"}, nil)
}
