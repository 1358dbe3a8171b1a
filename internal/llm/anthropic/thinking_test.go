package anthropic

import (
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func TestThinkingAndForcedCallsByGeneration(t *testing.T) {
	const (
		budget    = `{"thinking":{"type":"enabled","budget_tokens":4000}}`
		adaptive  = `{"thinking":{"type":"adaptive","display":"summarized"}}`
		dropStale = `{"thinking":{"type":"adaptive","display":"summarized","block_binding":{"prefix_mismatch_behavior":"drop_block"}}}`
		forced    = `{"tool_choice":{"type":"any"}}`
	)
	for id, want := range map[string]struct{ free, forced string }{
		"claude-3-7-sonnet-20250219": {budget, forced},
		"claude-sonnet-4-20250514":   {budget, forced},
		"claude-haiku-4-5-20251001":  {budget, forced},
		"glm-5":                      {budget, forced},
		"claude-opus-4-6":            {adaptive, forced},
		"anthropic/claude-opus-4.7":  {adaptive, forced},
		"claude-sonnet-5":            {adaptive, adaptive},
		"claude-fable-5-1":           {dropStale, dropStale},
	} {
		t.Run(id, func(t *testing.T) {
			host, request := stream("end_turn"), canned.Conversation(llm.Model{ID: id, Reasoning: true})
			request.Tools = []llm.Tool{{Name: "look"}}
			canned.Ask(t, New(host.Endpoint("")), request)
			host.WantSent(t, "{thinking,tool_choice}", want.free)
			canned.Want(t, strings.HasPrefix(host.Request.Header.Get("Anthropic-Beta"), "thinking-binding"), want.free == dropStale)

			request.ToolChoice = llm.MustCall
			canned.Ask(t, New(host.Endpoint("")), request)
			host.WantSent(t, "{thinking,tool_choice}", want.forced)
		})
	}
}

func TestBudgetWaitsForTheEndOfForeignCalls(t *testing.T) {
	model, calls, host := llm.Model{ID: "claude-sonnet-4-5", Reasoning: true}, canned.Calls("a"), stream("end_turn")
	canned.Ask(t, New(host.Endpoint("")), canned.Conversation(model, calls, canned.Results(calls)))
	host.WantSent(t, "thinking", "")

	words := []llm.Part{llm.Text("Well.")}
	canned.Ask(t, New(host.Endpoint("")), canned.Conversation(model, calls, canned.Results(calls), words, words))
	host.WantSent(t, "thinking.type", `"enabled"`)
}

func TestThinkingGoesBackUnchanged(t *testing.T) {
	host := stream("tool_use",
		start(0, `{"type":"thinking","thinking":"","signature":""}`), delta(0, `{"type":"signature_delta","signature":"S"}`),
		start(1, `{"type":"redacted_thinking","data":"R"}`),
		start(2, `{"type":"server_tool_use","id":"s","name":"web_search","input":{}}`), delta(2, `{"type":"input_json_delta","partial_json":"{\"q\":1}"}`),
		start(3, `{"type":"tool_use","id":"a","name":"look","input":{}}`), delta(3, `{"type":"input_json_delta","partial_json":""}`))
	client, model := New(host.Endpoint("")), llm.Model{ID: "claude-opus-5"}
	turn := canned.Ask(t, client, canned.Conversation(model)).Parts
	canned.Ask(t, client, canned.Conversation(model, turn, canned.Results(turn)))
	host.WantSent(t, "messages.1.content", `[{"type":"thinking","thinking":"","signature":"S"},{"type":"redacted_thinking","data":"R"},
		{"type":"server_tool_use","id":"s","name":"web_search","input":{"q":1}},{"type":"tool_use","id":"a","name":"look","input":{}}]`)
}

func TestThinkingThatWasCutOffIsNotSentBack(t *testing.T) {
	host := stream("max_tokens", start(0, `{"type":"thinking","thinking":""}`), delta(0, `{"type":"thinking_delta","thinking":"So"}`))
	client, model := New(host.Endpoint("")), llm.Model{ID: "claude-opus-5"}
	turn := canned.Ask(t, client, canned.Conversation(model)).Parts
	canned.Ask(t, client, canned.Conversation(model, turn, []llm.Part{llm.Text("Go on.")}))
	host.WantSent(t, "messages.1.content.#.type", `["text"]`)
}
