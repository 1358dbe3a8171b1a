package llm

import (
	"context"
	"encoding/json"
	"net/http"
)

// API names a wire format.
type API string

// The wire formats, as config.toml spells them.
const (
	Anthropic       API = "anthropic"
	OpenAIChat      API = "openai-chat"
	OpenAIResponses API = "openai-responses"
	Gemini          API = "gemini"
)

// Endpoint is all that an adapter needs to reach a provider. An adapter reads
// no environment variable and never retries.
type Endpoint struct {
	// Dialect names the vendor behind a shared format ("openai", "openrouter",
	// "deepseek", "mistral", "groq", "xai", "ollama", "vllm", "llamacpp"), or
	// is empty for an unknown host, which is sent only the common fields.
	Dialect string
	BaseURL string
	APIKey  string
	HTTP    *http.Client
}

// Client makes one attempt at a request. It returns a whole reply or an error,
// never half a reply. A failure of the provider is an *Error; a cancelled
// context is returned as the context's error.
type Client interface {
	Stream(ctx context.Context, request Request, onDelta func(Delta)) (Reply, error)
}

// Request is everything that a model is sent.
type Request struct {
	Model    Model
	System   string
	Messages []Message
	// Tools are sorted by name, so that prompt caches hit.
	Tools      []Tool
	ToolChoice ToolChoice
	MaxOutput  int
	// CacheKey is the same for all requests that share a prefix.
	CacheKey string
}

// Tool describes a tool to a model.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, an object.
	Schema json.RawMessage
}

// ToolChoice says whether a reply may, must or must not call a tool.
type ToolChoice string

// The tool choices.
const (
	MayCall  ToolChoice = ""
	MustCall ToolChoice = "required"
	NoCall   ToolChoice = "none"
)

// Delta is a piece of a reply as it is being written.
type Delta struct {
	// Kind is TextPart, ReasoningPart or CallPart (argument text).
	Kind PartKind
	Text string
}

// Reply is a model's whole turn.
type Reply struct {
	Parts []Part
	Stop  Stop
	// Usage is nil if the provider reported none.
	Usage *Usage
	// Warnings are for the user, such as a tool that had to be set aside.
	Warnings []string
}

// Stop says why a reply ended.
type Stop string

// The reasons for a reply to end.
const (
	// Finished is the normal end, with or without calls.
	Finished Stop = "finished"
	// CutOff means that the output limit or the window was reached.
	CutOff Stop = "cut_off"
	// Refused means that the model or a content filter declined.
	Refused Stop = "refused"
)

// Usage counts tokens in disjoint buckets, whatever the vendor's convention.
type Usage struct {
	// Input is the prompt's tokens that were neither read from nor written to
	// a cache.
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read,omitempty"`
	CacheWrite int `json:"cache_write,omitempty"`
	// Output includes reasoning.
	Output int `json:"output"`
	// BilledUSD is set if the provider itself says what the call cost.
	BilledUSD *float64 `json:"billed_usd,omitempty"`
}

// Prompt is the size of the whole prompt.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }
