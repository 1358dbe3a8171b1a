package client

import (
	"context"
	"io"
	"net/http"

	"halley/internal/api"
)

// Backup opens a backup as the server writes it. The caller closes it.
func (c *Client) Backup(ctx context.Context, withKey bool) (io.ReadCloser, error) {
	response, err := c.send(ctx, request{method: http.MethodPost, path: "/backup", body: api.BackupOrder{WithKey: withKey}}) //nolint:bodyclose // The caller does.
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Prune removes the tasks that ended long ago.
func (c *Client) Prune(ctx context.Context, order api.PruneOrder) (api.PrunedList, error) {
	var pruned api.PrunedList
	err := c.call(ctx, request{method: http.MethodPost, path: "/prune", body: order}, &pruned)
	return pruned, err
}
