package openaichat

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func TestEachDialectIsSentOnlyItsFields(t *testing.T) {
	const usage = `"stream_options":{"include_usage":true}`
	for dialect, want := range map[string]string{
		"":           `{` + usage + `,"max_tokens":8000}`,
		"llamacpp":   `{` + usage + `,"max_tokens":8000}`,
		"mistral":    `{"max_tokens":8000}`,
		"groq":       `{` + usage + `,"max_completion_tokens":8000}`,
		"openai":     `{` + usage + `,"max_completion_tokens":8000,"prompt_cache_key":"k"}`,
		"openrouter": `{` + usage + `,"max_tokens":8000,"cache_control":{"type":"ephemeral"},"reasoning":{"enabled":true}}`,
	} {
		host, request := canned.Stream(stop), canned.Conversation(llm.Model{ID: "anthropic/claude", Reasoning: true})
		request.CacheKey = "k"
		canned.Ask(t, New(host.Endpoint(dialect)), request)
		host.WantSent(t, "{stream_options,max_tokens,max_completion_tokens,prompt_cache_key,cache_control,reasoning,tools,tool_choice}", want)
	}
}

func TestRolesAroundResultsWithImages(t *testing.T) {
	calls := canned.Calls("a", "b")
	request := canned.Conversation(llm.Model{}, calls, canned.Results(calls, llm.Image{MediaType: "image/png", Data: []byte("png")}))
	request.System = "Be exact."
	for dialect, want := range map[string]string{
		"":        `["system","user","assistant","tool","tool","user"]`,
		"mistral": `["system","user","assistant","tool","tool","assistant","user"]`,
	} {
		host := canned.Stream(stop)
		canned.Ask(t, New(host.Endpoint(dialect)), request)
		host.WantSent(t, "messages.#.role", want)
		host.WantSent(t, "messages.@reverse.0.content.#.image_url.url", `["data:image/png;base64,cG5n","data:image/png;base64,cG5n"]`)
	}
}

func TestKimiGetsItsOwnIDsBack(t *testing.T) {
	host, calls := canned.Stream(stop), canned.Calls("functions.look:0")
	canned.Ask(t, New(host.Endpoint("groq")), canned.Conversation(llm.Model{ID: "moonshotai/Kimi-K2"}, calls, canned.Results(calls)))
	host.WantSent(t, "[messages.1.tool_calls.0.id,messages.2.tool_call_id]", `["functions.look:0","functions.look:0"]`)
}
