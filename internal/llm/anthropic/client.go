package anthropic

import (
	"context"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

// version is older than the SDK's own, because compatible hosts and gateways
// speak this one.
const version = "2023-06-01"

type client struct {
	endpoint llm.Endpoint
	tools    wire.Tools
}

// New returns a client for the endpoint. Its base URL may end in /v1 or not.
func New(endpoint llm.Endpoint) llm.Client { return &client{endpoint: endpoint} }

func (c *client) Stream(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	tools, warnings := c.tools.Fit(request.Tools)
	request.Tools = tools
	body := newBody(request)
	reply, err := wire.Exchange(ctx, c.endpoint, body, c.post(body.Thinking), &reader{deltas: onDelta})
	reply.Warnings = warnings
	return reply, err
}

func (c *client) post(thinking *thinking) wire.Post {
	// anthropic.NewClient would add keys and headers from the environment.
	sdk := anthropic.Client{Options: []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(c.endpoint.BaseURL, "/"), "/v1")),
		option.WithHeader("Anthropic-Version", version),
		option.WithHTTPClient(wire.HTTPClient(c.endpoint)),
		option.WithMaxRetries(0),
	}}
	if c.endpoint.APIKey != "" {
		sdk.Options = append(sdk.Options, option.WithHeader("X-Api-Key", c.endpoint.APIKey))
	}
	if thinking != nil && thinking.Binding != nil {
		sdk.Options = append(sdk.Options, option.WithHeader("Anthropic-Beta", anthropic.AnthropicBetaThinkingBindingControls2026_08_01))
	}
	return func(ctx context.Context, body []byte) (*http.Response, error) {
		var response *http.Response
		err := sdk.Post(ctx, "v1/messages", body, &response)
		return response, err
	}
}
