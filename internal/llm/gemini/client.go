package gemini

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

type client struct {
	endpoint llm.Endpoint
	tools    wire.Tools
}

// New returns a client for the endpoint. Its base URL may end in a version of
// the API; v1beta is the default.
func New(endpoint llm.Endpoint) llm.Client {
	return &client{endpoint: endpoint, tools: wire.Tools{Style: wire.GeminiSchema}}
}

func (c *client) Stream(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Reply, error) {
	tools, warnings := c.tools.Fit(request.Tools)
	request.Tools = tools
	request.Model.ID = strings.TrimPrefix(request.Model.ID, "models/")
	reply, err := wire.Exchange(ctx, c.endpoint, newBody(request), c.post(request.Model.ID), &reader{deltas: onDelta})
	reply.Warnings = warnings
	return reply, err
}

// post does without Google's SDK, which always reads the environment, sorts the
// keys of schemas and arguments, and fails on a comment in a stream.
func (c *client) post(model string) wire.Post {
	base := strings.TrimRight(c.endpoint.BaseURL, "/")
	if !strings.HasSuffix(base, "/v1") && !strings.HasSuffix(base, "/v1beta") && !strings.HasSuffix(base, "/v1alpha") {
		base += "/v1beta"
	}
	address := base + "/models/" + url.PathEscape(model) + ":streamGenerateContent?alt=sse"
	return func(ctx context.Context, body []byte) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		if c.endpoint.APIKey != "" {
			request.Header.Set("X-Goog-Api-Key", c.endpoint.APIKey)
		}
		return wire.HTTPClient(c.endpoint).Do(request)
	}
}
