package client

import (
	"context"
	"net/http"

	"halley/internal/api"
	"halley/internal/egress"
)

// Traffic lists a task's requests to the network, the oldest first.
func (c *Client) Traffic(ctx context.Context, id string) ([]egress.Exchange, error) {
	var list api.TrafficList
	err := c.callTask(ctx, id, request{method: http.MethodGet, path: "/traffic"}, &list)
	return list.Traffic, err
}
