package standin

import (
	"cmp"
	"maps"
	"time"
)

func (c chat) answer(request *Request, reply Reply) (*stream, object) {
	head := object{"id": newID("chatcmpl-"), "object": "chat.completion.chunk", "created": time.Now().Unix(), "model": request.Model}
	chunk := func(delta object, finish any) string {
		head["choices"] = []object{{"index": 0, "delta": delta, "finish_reason": finish}}
		return dataEvent(head)
	}
	events, message := &stream{}, object{"role": "assistant", "content": reply.Text}
	events.add(chunk(object{"role": "assistant", "content": ""}, nil))
	if reply.Reasoning != "" && !c.is("openai") && !c.is("mistral") {
		for _, part := range deltas(reply.Reasoning) {
			events.delta(chunk(c.reasoningFields(part, ""), nil))
		}
		signature := c.signer.sign(request.Model, reply.Reasoning)
		if c.is("openrouter") {
			events.delta(chunk(c.reasoningFields("", signature), nil))
		}
		maps.Copy(message, c.reasoningFields(reply.Reasoning, signature))
	}
	for _, part := range deltas(reply.Text) {
		events.delta(chunk(object{"content": part}, nil))
	}
	finish := "stop"
	var calls []object
	for i, call := range reply.Calls {
		whole, changes := c.callDeltas(i, call)
		for _, change := range changes {
			events.delta(chunk(object{"tool_calls": []object{change}}, nil))
		}
		calls = append(calls, whole)
		message["tool_calls"] = calls
		if !c.options.UnindexedCalls {
			finish = "tool_calls"
		}
	}
	finish = cmp.Or(map[Finish]string{Length: "length", Filtered: "content_filter"}[reply.Finish], finish)

	// These hosts report usage with the finish reason; the others only if asked.
	unasked := c.is("mistral") || c.is("deepseek") || c.is("openrouter")
	if unasked {
		head["usage"] = c.usage(*reply.Usage)
	}
	events.add(chunk(object{}, finish))
	head["usage"], head["choices"] = c.usage(*reply.Usage), []object{}
	if !unasked && request.json.Get("stream_options.include_usage").Bool() {
		events.add(dataEvent(head))
	}
	events.add("data: [DONE]\n\n")
	head["object"], head["choices"] = "chat.completion", []object{{"index": 0, "message": message, "finish_reason": finish}}
	return events, head
}

func (c chat) reasoningFields(text, signature string) object {
	switch c.options.Dialect {
	case "openrouter":
		detail := object{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
		fields := object{"reasoning_details": []object{detail}}
		if text != "" {
			detail["text"], fields["reasoning"] = text, text
		}
		if signature != "" {
			detail["signature"] = signature
		}
		return fields
	case "groq", "ollama", "vllm":
		return object{"reasoning": text}
	}
	return object{"reasoning_content": text}
}

func (c chat) callDeltas(index int, call Call) (whole object, changes []object) {
	id := newID("call_")
	if c.is("mistral") {
		id = newID("")[:9]
	}
	id = cmp.Or(call.ID, id)
	changes = []object{{"id": id, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}
	for _, part := range deltas(call.Arguments) {
		changes = append(changes, object{"function": object{"arguments": part}})
	}
	if !c.options.UnindexedCalls {
		for _, change := range changes {
			change["index"] = index
		}
	}
	return object{"id": id, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}, changes
}

func (c chat) usage(counted Usage) object {
	usage := object{
		"prompt_tokens": counted.prompt(), "completion_tokens": counted.Output, "total_tokens": counted.prompt() + counted.Output,
		"prompt_tokens_details":     object{"cached_tokens": counted.CacheRead},
		"completion_tokens_details": object{"reasoning_tokens": counted.Reasoning},
	}
	switch c.options.Dialect {
	case "xai":
		// xAI alone counts reasoning beside the completion, not within it.
		usage["completion_tokens"] = counted.Output - counted.Reasoning
	case "deepseek":
		usage["prompt_cache_hit_tokens"], usage["prompt_cache_miss_tokens"] = counted.CacheRead, counted.prompt()-counted.CacheRead
	}
	return usage
}

func (c chat) errorEvent(failure *Error) string { return dataEvent(c.errorBody(failure)) }
