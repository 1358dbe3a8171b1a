package openaichat

import (
	"context"

	"github.com/openai/openai-go/v3/option"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

type client struct {
	endpoint llm.Endpoint
	// tools has a converter for each style, since a gateway serves many makers.
	tools map[wire.SchemaStyle]*wire.Tools
}

// New returns a client for the endpoint.
func New(endpoint llm.Endpoint) llm.Client {
	return &client{endpoint: endpoint, tools: map[wire.SchemaStyle]*wire.Tools{
		wire.FullSchema:   {Style: wire.FullSchema},
		wire.InlineSchema: {Style: wire.InlineSchema},
		wire.GeminiSchema: {Style: wire.GeminiSchema},
	}}
}

func (c *client) Stream(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	dialect := dialectOf(c.endpoint.Dialect, request.Model)
	tools, warnings := c.tools[dialect.schemas].Fit(request.Tools)
	request.Tools = tools
	var options []option.RequestOption
	if dialect.cacheHeader != "" && request.CacheKey != "" {
		options = append(options, option.WithHeader(dialect.cacheHeader, wire.CacheKey(request.CacheKey)))
	}
	post := wire.OpenAIPost(c.endpoint, "chat/completions", options...)
	reply, err := wire.Exchange(ctx, c.endpoint, newBody(request, dialect), post, &reader{deltas: onDelta})
	reply.Warnings = warnings
	return reply, err
}
