package gemini

import "halley/internal/llm"

type client struct{ llm.Client }

// New returns a client for the endpoint.
func New(llm.Endpoint) llm.Client { return client{} }
