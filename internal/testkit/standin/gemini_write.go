package standin

import (
	"cmp"
	"encoding/json"
)

func (g gemini) answer(request *Request, reply Reply) (*stream, object) {
	parts, finish := g.parts(request, reply)
	usage, id := reply.Usage, newID("")
	metadata := object{
		"promptTokenCount": usage.prompt(), "candidatesTokenCount": usage.Output - usage.Reasoning,
		"thoughtsTokenCount": usage.Reasoning, "cachedContentTokenCount": usage.CacheRead, "totalTokenCount": usage.prompt() + usage.Output,
	}
	response := func(finish string, parts ...object) object {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
		if finish != "" {
			candidate["finishReason"] = finish
		}
		return object{"candidates": []object{candidate}, "usageMetadata": metadata, "modelVersion": request.Model, "responseId": id}
	}
	events, last := &stream{}, len(parts)-1
	for _, part := range parts[:last] {
		events.delta("data: " + encode(response("", part)) + "\r\n\r\n")
	}
	events.add("data: " + encode(response(finish, parts[last])) + "\r\n\r\n")
	return events, response(finish, parts...)
}

// parts end, as Google's do, with an empty text that carries the finish reason.
// The signature is on the first call, or else on that text.
func (g gemini) parts(request *Request, reply Reply) (parts []object, finish string) {
	for _, text := range deltas(reply.Reasoning) {
		parts = append(parts, object{"text": text, "thought": true})
	}
	for _, text := range deltas(reply.Text) {
		parts = append(parts, object{"text": text})
	}
	finish, signed := "STOP", false
	for _, call := range reply.Calls {
		// Google parses calls itself, and hands on none that is broken.
		if call.Arguments != "" && !json.Valid([]byte(call.Arguments)) {
			finish = "MALFORMED_FUNCTION_CALL"
			break
		}
		function := object{"name": call.Name, "args": argumentsObject(call)}
		if call.ID != "" {
			function["id"] = call.ID
		}
		part := object{"functionCall": function}
		if !signed {
			part["thoughtSignature"], signed = g.signer.sign(request.Model, call.Name), true
		}
		parts = append(parts, part)
	}
	closing := object{"text": ""}
	if !signed && reply.Reasoning != "" {
		closing["thoughtSignature"] = g.signer.sign(request.Model, "")
	}
	return append(parts, closing), cmp.Or(map[Finish]string{Length: "MAX_TOKENS", Filtered: "SAFETY"}[reply.Finish], finish)
}

func (gemini) errorBody(failure *Error) object {
	status := map[int]string{
		400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND",
		429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
	}[failure.Status]
	inner := object{"code": failure.Status, "message": failure.Message, "status": cmp.Or(status, "INTERNAL")}
	if failure.Code != "" {
		inner["details"] = []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": failure.Code, "domain": "googleapis.com"}}
	}
	return object{"error": inner}
}

func (g gemini) errorEvent(failure *Error) string { return dataEvent(g.errorBody(failure)) }

func (g gemini) listModels() object {
	models := []object{}
	for _, id := range g.options.Models {
		models = append(models, object{"name": "models/" + id, "supportedGenerationMethods": []string{"generateContent"}})
	}
	return object{"models": models}
}
