package openaichat

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func TestReasoningGoesBackWhereItCameFrom(t *testing.T) {
	for name, c := range map[string]struct {
		deltas []string
		want   string
	}{
		"DeepSeek": {[]string{`"reasoning_content":"Hm"`, `"reasoning_content":"m."`, `"content":"Yes."`}, `{"content":"Yes.","reasoning_content":"Hmm."}`},
		"Groq":     {[]string{`"reasoning":"Hmm."`, `"content":"Yes."`}, `{"content":"Yes.","reasoning":"Hmm."}`},
		"both":     {[]string{`"reasoning":"Hmm.","reasoning_content":"Hmm."`, `"content":"Yes."`}, `{"content":"Yes.","reasoning_content":"Hmm."}`},
		"tags":     {[]string{`"content":"<thi"`, `"content":"nk>Hmm.</think>\n\nYes."`}, `{"content":"<think>Hmm.</think>\n\nYes."}`},
		"Mistral": {[]string{`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hmm."}]}]`, `"content":[{"type":"text","text":"Yes."}]`},
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hmm."}]},{"type":"text","text":"Yes."}]}`},
		"OpenRouter": {[]string{
			`"reasoning":"Hm","reasoning_details":[{"type":"reasoning.text","text":"Hm","signature":"","index":0}]`,
			`"reasoning":"m.","reasoning_details":[{"type":"reasoning.text","text":"m.","index":0}]`,
			`"reasoning_details":[{"type":"reasoning.text","signature":"S","index":0}]`,
			`"content":"Yes.","reasoning_details":[{"type":"reasoning.encrypted","data":"A"},{"type":"reasoning.encrypted","data":"B"}]`},
			`{"content":"Yes.","reasoning_details":[{"type":"reasoning.text","text":"Hmm.","signature":"S","index":0},
				{"type":"reasoning.encrypted","data":"A"},{"type":"reasoning.encrypted","data":"B"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			var events []string
			for _, fields := range c.deltas {
				events = append(events, delta(fields))
			}
			reply := ask(t, append(events, delta(`"tool_calls":[{"id":"a","function":{"name":"look"}}]`), stop)...)
			canned.Want(t, reply.Parts[0].Text, "Hmm.")
			canned.Want(t, llm.TextOf(reply.Parts), "Yes.")

			host := canned.Stream(stop)
			canned.Ask(t, New(host.Endpoint("")), canned.Conversation(llm.Model{}, reply.Parts, canned.Results(reply.Parts)))
			host.WantSent(t, "messages.1.{content,reasoning,reasoning_content,reasoning_details}", c.want)
		})
	}
}

func TestGeminiBehindThisFormatGetsItsSignatures(t *testing.T) {
	own := ask(t, delta(`"tool_calls":[{"id":"a","function":{"name":"look"},"extra_content":{"google":{"thought_signature":"S"}}}]`), stop).Parts
	foreign, host := canned.Calls("b", "c"), canned.Stream(stop)
	canned.Ask(t, New(host.Endpoint("")), canned.Conversation(llm.Model{ID: "gemini-3-pro"}, own, canned.Results(own), foreign, canned.Results(foreign)))
	host.WantSent(t, "messages.#.tool_calls.#.extra_content.google.thought_signature", `[["S"],["skip_thought_signature_validator"]]`)
}
