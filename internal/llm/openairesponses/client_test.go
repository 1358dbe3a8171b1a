package openairesponses

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

const (
	encrypted = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E"}`
	message   = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary",
		"content":[{"type":"output_text","text":"Looking.","annotations":[]}]}`
	call = `{"type":"function_call","id":"fc_1","call_id":"a","name":"look","arguments":"{}"}`
)

func completed(output string) string {
	return `{"type":"response.completed","response":{"error":null,"output":[` + output + `]}}`
}

func TestItemsGoBackAsTheServerNeedsThem(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"encrypted reasoning": {encrypted + "," + message + "," + call, encrypted + "," + message + "," + call},
		"reasoning that only the server kept": {`{"type":"reasoning","id":"rs_1","summary":[]},` + message + "," + call,
			`{"type":"message","role":"assistant","phase":"commentary","content":"Looking."},{"type":"function_call","call_id":"a","name":"look","arguments":"{}"}`},
		"reasoning with nothing after it": {encrypted + "," + call + "," + encrypted, encrypted + "," + call},
		"reasoning in the clear": {`{"type":"reasoning","id":"r","status":"completed","summary":[],"content":[{"type":"reasoning_text","text":"Hm."}]},` + call,
			`{"type":"reasoning","id":"r","summary":[],"content":[{"type":"reasoning_text","text":"Hm."}]},` + call},
	} {
		t.Run(name, func(t *testing.T) {
			host, model := canned.Stream(completed(c.output)), llm.Model{Reasoning: true}
			client := New(host.Endpoint(""))
			turn := canned.Ask(t, client, canned.Conversation(model)).Parts
			canned.Ask(t, client, canned.Conversation(model, turn, canned.Results(turn)))
			host.WantSent(t, "input", `[{"type":"message","role":"user","content":[{"type":"input_text","text":"Go."}]},`+
				c.want+`,{"type":"function_call_output","call_id":"a","output":"seen"}]`)
			host.WantSent(t, "{store,include}", `{"store":false,"include":["reasoning.encrypted_content"]}`)
		})
	}
}

func TestPlainModelAndOptionalArguments(t *testing.T) {
	host, request := canned.Stream(completed("")), canned.Conversation(llm.Model{})
	request.Tools, request.MaxOutput = []llm.Tool{{Name: "look"}}, 1
	canned.Ask(t, New(host.Endpoint("")), request)
	host.WantSent(t, "{include,max_output_tokens,tools.0.strict}", `{"max_output_tokens":16,"strict":false}`)
}

func TestOutputLeftOutOfTheLastEvent(t *testing.T) {
	for _, event := range []string{`{"type":"response.output_item.done","item":` + message + `}`, `{"type":"response.output_text.delta","delta":"Looking."}`} {
		reply := canned.Ask(t, New(canned.Stream(event, completed("")).Endpoint("")), llm.Request{})
		canned.Want(t, llm.TextOf(reply.Parts), "Looking.")
	}
}

func TestRefusalIsTheText(t *testing.T) {
	host := canned.Stream(completed(`{"type":"message","content":[{"type":"refusal","refusal":"I cannot."}]}`))
	reply := canned.Ask(t, New(host.Endpoint("")), llm.Request{})
	canned.Want(t, llm.TextOf(reply.Parts), "I cannot.")
	canned.Want(t, reply.Stop, llm.Refused)
}

func TestFailedResponseIsClassified(t *testing.T) {
	for code, want := range map[string]llm.Failure{
		"server_error": llm.Transient, "rate_limit_exceeded": llm.RateLimited, "insufficient_quota": llm.OutOfQuota,
		"context_length_exceeded": llm.Overflow, "invalid_prompt": llm.Invalid,
	} {
		host := canned.Stream(`{"type":"response.failed","response":{"output":[` + message + `],"error":{"code":"` + code + `","message":"No."}}}`)
		canned.Want(t, canned.WantFailure(t, New(host.Endpoint("")), llm.Request{}, want).Message, "No.")
	}
}
