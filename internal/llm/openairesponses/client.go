package openairesponses

import (
	"context"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

type client struct {
	endpoint llm.Endpoint
	tools    wire.Tools
}

// New returns a client for the endpoint.
func New(endpoint llm.Endpoint) llm.Client { return &client{endpoint: endpoint} }

func (c *client) Stream(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	tools, warnings := c.tools.Fit(request.Tools)
	request.Tools = tools
	reply, err := wire.Exchange(ctx, c.endpoint, newBody(request), wire.OpenAIPost(c.endpoint, "responses"), &reader{deltas: onDelta})
	reply.Warnings = warnings
	return reply, err
}
