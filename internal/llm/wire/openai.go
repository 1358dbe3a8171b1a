package wire

import (
	"context"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"halley/internal/llm"
)

// OpenAIPost posts to a path of either OpenAI format through OpenAI's SDK.
func OpenAIPost(endpoint llm.Endpoint, path string, extra ...option.RequestOption) Post {
	return func(ctx context.Context, body []byte) (*http.Response, error) {
		// openai.NewClient would add keys and headers from the environment.
		sdk := openai.Client{Options: []option.RequestOption{
			option.WithBaseURL(endpoint.BaseURL),
			option.WithHTTPClient(HTTPClient(endpoint)),
			option.WithMaxRetries(0),
		}}
		if endpoint.APIKey != "" {
			sdk.Options = append(sdk.Options, option.WithHeader("Authorization", "Bearer "+endpoint.APIKey))
		}
		var response *http.Response
		err := sdk.Post(ctx, path, body, &response, extra...)
		return response, err
	}
}
