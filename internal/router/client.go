package router

import (
	"context"
	"io"
	"net/http"

	"halley/internal/llm"
	"halley/internal/llm/anthropic"
	"halley/internal/llm/gemini"
	"halley/internal/llm/openaichat"
	"halley/internal/llm/openairesponses"
)

// client returns the provider's adapter. It is kept, because it remembers the
// tool schemas that it has converted.
func (r *Router) client(p *provider) (llm.Client, error) {
	transport, err := r.transport()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients[*p] == nil {
		r.clients[*p] = newClient(p.API, llm.Endpoint{
			Dialect: p.dialect, BaseURL: p.BaseURL, APIKey: p.key,
			HTTP: &http.Client{Transport: observedTransport{transport}},
		})
	}
	return r.clients[*p], nil
}

func newClient(api llm.API, endpoint llm.Endpoint) llm.Client {
	switch api {
	case llm.Anthropic:
		return anthropic.New(endpoint)
	case llm.OpenAIResponses:
		return openairesponses.New(endpoint)
	case llm.Gemini:
		return gemini.New(endpoint)
	default:
		return openaichat.New(endpoint)
	}
}

// observer is shown what an adapter keeps to itself: a response's headers, and
// each arrival of bytes. It travels in the attempt's context.
type observer struct {
	onResponse func(*http.Response)
	onBytes    func()
}

type observerKey struct{}

func withObserver(ctx context.Context, o observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

type observedTransport struct{ next http.RoundTripper }

func (t observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if o, ok := request.Context().Value(observerKey{}).(observer); ok && err == nil {
		o.onBytes()
		o.onResponse(response)
		response.Body = observedBody{response.Body, o.onBytes}
	}
	return response, err
}

type observedBody struct {
	io.ReadCloser
	onBytes func()
}

func (b observedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if n > 0 {
		b.onBytes()
	}
	return n, err
}
