package standin

import (
	"cmp"
	"maps"
	"strings"
	"time"
)

// responseWriter numbers the events of one response and collects its items.
type responseWriter struct {
	stream
	output []object
}

func (w *responseWriter) send(name string, data object) {
	data["sequence_number"] = len(w.events)
	if event := namedEvent("response."+name, data); strings.HasSuffix(name, ".delta") {
		w.delta(event)
	} else {
		w.add(event)
	}
}

// item sends an item as it begins, what fill sends, and the item with the
// fields that it ends with.
func (w *responseWriter) item(item, ending object, fill func(send func(string, object))) {
	index := len(w.output)
	w.send("output_item.added", object{"output_index": index, "item": item})
	fill(func(name string, data object) {
		data["output_index"], data["item_id"] = index, item["id"]
		w.send(name, data)
	})
	maps.Copy(item, ending)
	w.send("output_item.done", object{"output_index": index, "item": item})
	w.output = append(w.output, item)
}

// textItem is an item that holds one part of text in the named list.
func (w *responseWriter) textItem(item, ending, part object, list, partEvent, textEvent string) {
	item[list], ending[list] = []object{}, []object{part}
	text, index := part["text"].(string), list+"_index"
	w.item(item, ending, func(send func(string, object)) {
		send(partEvent+".added", object{index: 0, "part": object{"type": part["type"], "text": ""}})
		for _, delta := range deltas(text) {
			send(textEvent+".delta", object{index: 0, "delta": delta})
		}
		send(textEvent+".done", object{index: 0, "text": text})
		send(partEvent+".done", object{index: 0, "part": part})
	})
}

func (r responses) answer(request *Request, reply Reply) (*stream, object) {
	w := &responseWriter{output: []object{}}
	response := object{
		"id": newID("resp_"), "object": "response", "created_at": time.Now().Unix(), "model": request.Model,
		"status": "in_progress", "output": w.output, "error": nil, "incomplete_details": nil, "usage": nil,
	}
	w.send("created", object{"response": response})
	w.send("in_progress", object{"response": response})
	status := "completed"
	if reply.Finish != Finished {
		status = "incomplete"
		response["incomplete_details"] = object{"reason": map[Finish]string{Length: "max_output_tokens", Filtered: "content_filter"}[reply.Finish]}
	}

	reasoningID := newID("rs_")
	if reply.Reasoning != "" {
		ending := object{}
		if strings.Contains(request.json.Get("include").Raw, "reasoning.encrypted_content") {
			ending["encrypted_content"] = r.signer.sign(request.Model, reasoningID)
		}
		w.textItem(object{"id": reasoningID, "type": "reasoning"}, ending, object{"type": "summary_text", "text": reply.Reasoning},
			"summary", "reasoning_summary_part", "reasoning_summary_text")
	}
	if reply.Text != "" {
		w.textItem(object{"id": newID("msg_"), "type": "message", "role": "assistant", "status": "in_progress"}, object{"status": status},
			object{"type": "output_text", "text": reply.Text, "annotations": []object{}}, "content", "content_part", "output_text")
	}
	for _, call := range reply.Calls {
		item := object{
			"id": newID("fc_"), "type": "function_call", "status": "in_progress",
			"call_id": cmp.Or(call.ID, newID("call_")), "name": call.Name, "arguments": "",
		}
		w.item(item, object{"status": status, "arguments": call.Arguments}, func(send func(string, object)) {
			for _, delta := range deltas(call.Arguments) {
				send("function_call_arguments.delta", object{"delta": delta})
			}
			send("function_call_arguments.done", object{"arguments": call.Arguments})
		})
	}
	if reply.Reasoning != "" {
		for _, item := range w.output[1:] {
			r.reasoningOf.Store(item["id"], reasoningID)
		}
	}

	usage := reply.Usage
	response["status"], response["output"], response["usage"] = status, w.output, object{
		"input_tokens": usage.prompt(), "input_tokens_details": object{"cached_tokens": usage.CacheRead},
		"output_tokens": usage.Output, "output_tokens_details": object{"reasoning_tokens": usage.Reasoning},
		"total_tokens": usage.prompt() + usage.Output,
	}
	w.send(status, object{"response": response})
	return &w.stream, response
}

func (responses) errorEvent(failure *Error) string {
	return namedEvent("response.failed", object{"response": object{
		"object": "response", "status": "failed", "output": []object{},
		"error": object{"code": cmp.Or(failure.Code, "server_error"), "message": failure.Message},
	}})
}
