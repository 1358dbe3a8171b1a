package localmodel

import "halley/internal/llm"

// Provider is the provider of the model that Halley itself downloads and runs.
const Provider = "local"

// Server is a running server that speaks the OpenAI chat format.
type Server struct {
	// Provider is the first half of its models' names.
	Provider string
	// Dialect is as llm.Endpoint takes it.
	Dialect string
	// BaseURL ends in /v1.
	BaseURL string
	APIKey  string
	// Models are those that can call tools, best first.
	Models []llm.Model
}
