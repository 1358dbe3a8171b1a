package wire_test

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/llm/anthropic"
	"halley/internal/llm/gemini"
	"halley/internal/llm/openaichat"
	"halley/internal/llm/openairesponses"
	"halley/internal/testkit/canned"
)

// vendor is a format as one host speaks it, with a model that reasons.
type vendor struct {
	api            llm.API
	dialect, model string
	adapter        func(llm.Endpoint) llm.Client
}

var formats = []vendor{
	{llm.Anthropic, "", "claude-sonnet-4-5", anthropic.New},
	{llm.OpenAIResponses, "openai", "gpt-5", openairesponses.New},
	{llm.Gemini, "", "gemini-3-pro-preview", gemini.New},
	{llm.OpenAIChat, "openai", "gpt-5", openaichat.New},
}

var vendors = append([]vendor{
	{llm.Anthropic, "", "claude-opus-5-5", anthropic.New},
	{llm.Gemini, "", "gemini-2.5-pro", gemini.New},
	{llm.OpenAIChat, "openrouter", "anthropic/claude-sonnet-4.6", openaichat.New},
	{llm.OpenAIChat, "deepseek", "deepseek-reasoner", openaichat.New},
	{llm.OpenAIChat, "mistral", "magistral-medium-latest", openaichat.New},
	{llm.OpenAIChat, "groq", "openai/gpt-oss-120b", openaichat.New},
	{llm.OpenAIChat, "xai", "grok-4", openaichat.New},
	{llm.OpenAIChat, "ollama", "qwen3", openaichat.New},
	{llm.OpenAIChat, "vllm", "qwen3", openaichat.New},
	{llm.OpenAIChat, "llamacpp", "qwen3", openaichat.New},
}, formats...)

func each(t *testing.T, list []vendor, test func(*testing.T, vendor)) {
	for _, v := range list {
		t.Run(string(v.api)+" "+v.dialect+" "+v.model, func(t *testing.T) { test(t, v) })
	}
}

func (v vendor) request(turns ...[]llm.Part) llm.Request {
	return canned.Conversation(llm.Model{ID: v.model, Reasoning: true, Vision: true}, turns...)
}
