package standin

import (
	"cmp"
	"encoding/json"
	"maps"
)

// idleThought stands for the reasoning of a model that always reasons, where
// the script gave none.
const idleThought = "Considering the next step."

func (a anthropic) answer(request *Request, reply Reply) (*stream, object) {
	usage := object{
		"input_tokens": reply.Usage.Input, "output_tokens": 1,
		"cache_read_input_tokens": reply.Usage.CacheRead, "cache_creation_input_tokens": reply.Usage.CacheWrite,
	}
	message := object{
		"id": newID("msg_"), "type": "message", "role": "assistant", "model": request.Model,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage,
	}
	events, content := &stream{}, []object{}
	events.add(namedEvent("message_start", object{"message": message}))
	events.add(namedEvent("ping", object{}))
	// A block starts empty, grows by deltas, and ends with the fields in whole.
	block := func(start, whole object, changes []object) {
		index := len(content)
		events.add(namedEvent("content_block_start", object{"index": index, "content_block": start}))
		for _, change := range changes {
			events.delta(namedEvent("content_block_delta", object{"index": index, "delta": change}))
		}
		events.add(namedEvent("content_block_stop", object{"index": index}))
		maps.Copy(start, whole)
		content = append(content, start)
	}

	thought := reply.Reasoning
	if request.json.Get("thinking.type").Str == "enabled" {
		thought = cmp.Or(thought, idleThought)
	}
	if thought != "" {
		signature := a.signer.sign(request.Model, thought)
		block(object{"type": "thinking", "thinking": "", "signature": ""}, object{"thinking": thought, "signature": signature},
			append(blockDeltas("thinking_delta", "thinking", thought), object{"type": "signature_delta", "signature": signature}))
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, object{"text": reply.Text}, blockDeltas("text_delta", "text", reply.Text))
	}
	stop := "end_turn"
	for _, call := range reply.Calls {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": cmp.Or(call.ID, newID("toolu_")), "name": call.Name, "input": object{}},
			object{"input": argumentsObject(call)}, blockDeltas("input_json_delta", "partial_json", call.Arguments))
	}
	stop = cmp.Or(map[Finish]string{Length: "max_tokens", Filtered: "refusal"}[reply.Finish], stop)
	usage["output_tokens"], message["content"], message["stop_reason"] = reply.Usage.Output, content, stop
	events.add(namedEvent("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": usage}))
	events.add(namedEvent("message_stop", object{}))
	return events, message
}

func blockDeltas(kind, field, text string) []object {
	var changes []object
	for _, part := range deltas(text) {
		changes = append(changes, object{"type": kind, field: part})
	}
	return changes
}

// argumentsObject is for the places where a format cannot carry broken JSON.
func argumentsObject(call Call) json.RawMessage {
	if !json.Valid([]byte(call.Arguments)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(call.Arguments)
}

func (anthropic) errorBody(failure *Error) object {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 503: "overloaded_error", 529: "overloaded_error",
	}[failure.Status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": failure.Message}, "request_id": newID("req_")}
}

func (a anthropic) errorEvent(failure *Error) string {
	return namedEvent("error", a.errorBody(failure))
}

func (a anthropic) listModels() object {
	models := []object{}
	for _, id := range a.options.Models {
		models = append(models, object{"type": "model", "id": id, "display_name": id})
	}
	return object{"data": models, "has_more": false}
}
