package standin

import (
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// responses is OpenAI's Responses API. It stores no response, so a history
// must bring its reasoning encrypted.
type responses struct {
	openAI
	// reasoningOf maps the id of an item to that of the reasoning that led to it.
	reasoningOf *sync.Map
}

const responsesFields = `model input instructions tools tool_choice parallel_tool_calls stream stream_options store include
	reasoning text max_output_tokens max_tool_calls temperature top_p top_logprobs truncation metadata user background
	service_tier safety_identifier prompt prompt_cache_key prompt_cache_retention prompt_cache_options
	previous_response_id conversation context_management`

func (responses) serves(path string) bool { return path == "/v1/responses" }

func (responses) overflow(int) *Error {
	return invalid("Your input exceeds the context window of this model. Please adjust your input and try again.").
		coded("context_length_exceeded")
}

// responsesHistory is what the rules need to know of the items so far.
type responsesHistory struct {
	open openCalls
	ids  map[string]bool
}

func (r responses) read(_ *http.Request, request *Request) *Error {
	body := request.json.Map()
	if refusal := r.readSettings(body, request); refusal != nil {
		return refusal
	}
	request.MaxOutput, request.System = int(body["max_output_tokens"].Int()), body["instructions"].Str
	switch unknown := unknownField(request.json, responsesFields); {
	case unknown != "":
		return unknownParameter(unknown)
	case body["max_output_tokens"].Exists() && request.MaxOutput < 16:
		return invalid("Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got %d instead.", request.MaxOutput)
	case body["reasoning"].Get("effort").Exists() && strings.HasPrefix(request.Model, "gpt-4"):
		return invalid("Unsupported parameter: 'reasoning.effort' is not supported with this model.").coded("unsupported_parameter")
	}
	for i, tool := range body["tools"].Array() {
		request.add(tool.Raw, tokensIn(tool.Raw), false)
		if tool.Get("type").Str != "function" {
			continue
		}
		if refusal := r.readFunction(fmt.Sprintf("tools[%d]", i), tool, request); refusal != nil {
			return refusal
		}
	}
	request.add(request.System, tokensIn(request.System), false)

	items := body["input"].Array()
	if body["input"].Type == gjson.String {
		items[0] = gjson.Parse(`{"role":"user","content":` + body["input"].Raw + `}`)
	}
	history := &responsesHistory{ids: map[string]bool{}}
	for i := range items {
		if refusal := r.checkIdentity(items[i:], history); refusal != nil {
			return refusal
		}
		if refusal := r.readItem(fmt.Sprintf("input[%d]", i), items[i], history, request); refusal != nil {
			return refusal
		}
	}
	if len(history.open) > 0 {
		return invalid("No tool output found for function call %s.", history.open[0].ID)
	}
	return nil
}

// checkIdentity holds the first of the items to the rules that tie reasoning
// to what it led to.
func (r responses) checkIdentity(items []gjson.Result, history *responsesHistory) *Error {
	id, kind := items[0].Get("id").Str, items[0].Get("type").Str
	if id == "" || !r.is("openai") {
		return nil
	}
	if history.ids[id] {
		return invalid("Duplicate item found with id %s. Remove duplicate items from your input and try again.", id)
	}
	history.ids[id] = true
	if prefix := map[string]string{"reasoning": "rs", "function_call": "fc", "message": "msg"}[kind]; !strings.HasPrefix(id, prefix) {
		return invalid("Invalid 'input.id': '%s'. Expected an ID that begins with '%s'.", id, prefix).coded("invalid_value")
	}
	if reasoning, found := r.reasoningOf.Load(id); found && !history.ids[reasoning.(string)] {
		return invalid("Item '%s' of type '%s' was provided without its required 'reasoning' item: '%s'.", id, kind, reasoning)
	}
	if kind == "reasoning" && (len(items) == 1 || !followsReasoning(items[1])) {
		return invalid("Item '%s' of type 'reasoning' was provided without its required following item.", id)
	}
	return nil
}

func followsReasoning(item gjson.Result) bool {
	return item.Get("type").Str == "function_call" || item.Get("id").Exists()
}

func (r responses) readItem(path string, item gjson.Result, history *responsesHistory, request *Request) *Error {
	switch kind := item.Get("type").Str; kind {
	case "", "message":
		return r.readMessage(path, item, request)
	case "reasoning":
		return r.readReasoning(path, item, request)
	case "function_call":
		call := Call{item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str}
		switch {
		case call.ID == "":
			return missingParameter(path + ".call_id")
		case len(call.ID) > 64:
			return tooLong(path+".call_id", call.ID, 64)
		case item.Get("arguments").Type != gjson.String:
			return missingParameter(path + ".arguments")
		}
		turn := request.turn("assistant")
		history.open, turn.Calls = append(history.open, call), append(turn.Calls, call)
		request.add(item.Raw, tokensIn(call.Name+call.Arguments), false)
		return r.checkName(path+".name", call.Name)
	case "function_call_output":
		id := item.Get("call_id").Str
		call, found := history.open.answer(id)
		switch {
		case !found:
			return invalid("No tool call found for function call output with call_id %s.", id)
		case !item.Get("output").Exists():
			return missingParameter(path + ".output")
		}
		turn := request.turn("user")
		turn.Results = append(turn.Results, Result{CallID: id, Name: call.Name})
		return r.readContent(item.Get("output"), id, &turn.Results[len(turn.Results)-1].Text, turn, request)
	case "web_search_call":
		request.add(item.Raw, tokensIn(item.Raw), false)
		return nil
	default:
		return invalid("Invalid value: '%s' for '%s.type'.", kind, path).coded("invalid_value")
	}
}

func (r responses) readMessage(path string, item gjson.Result, request *Request) *Error {
	role, content := item.Get("role").Str, item.Get("content")
	switch {
	case content.Type == gjson.Null:
		return missingParameter(path + ".content")
	case role == "user", role == "assistant":
		turn := request.turn(role)
		return r.readContent(content, role, &turn.Text, turn, request)
	case role != "system" && role != "developer":
		return invalid("Invalid value: '%s'. Supported values are: 'assistant', 'system', 'developer', and 'user'.", role).coded("invalid_value")
	case r.options.OneSystem && (request.System != "" || len(request.Turns) > 0):
		return invalid("System message must be at the beginning.")
	}
	return r.readContent(content, role, &request.System, &Turn{}, request)
}

func (r responses) readContent(content gjson.Result, speaker string, text *string, turn *Turn, request *Request) *Error {
	wanted := "input_text"
	if turn.Role == "assistant" {
		wanted = "output_text"
	}
	for _, part := range blocksOf(content) {
		switch kind := part.Get("type").Str; {
		case kind == wanted, !content.IsArray():
			words := part.Get("text").Str
			addLine(text, words)
			request.add(speaker+words, tokensIn(words), false)
		case kind == "input_image" && turn.Role == "user":
			if refusal := r.readImage(part.Get("image_url").Str, turn, request); refusal != nil {
				return refusal
			}
		case kind != "refusal":
			return invalid("Invalid value: '%s'. Supported values include '%s'.", kind, wanted).coded("invalid_value")
		}
	}
	return nil
}

func (r responses) readReasoning(path string, item gjson.Result, request *Request) *Error {
	id, encrypted := item.Get("id").Str, item.Get("encrypted_content").Str
	switch {
	case !item.Get("summary").IsArray():
		return missingParameter(path + ".summary")
	case !r.is("openai"):
	case encrypted == "":
		return invalid("Item with id '%s' not found. Items are not persisted when `store` is set to false.", id).withStatus(http.StatusNotFound)
	case !r.signer.made(encrypted, request.Model, id):
		return invalid("The encrypted content for item %s could not be verified.", id).coded("invalid_encrypted_content")
	}
	turn, thought := request.turn("assistant"), item.Get("summary.0.text").Str
	turn.Reasoning, turn.Signed = turn.Reasoning+thought, encrypted != ""
	request.add(item.Raw, tokensIn(thought), false)
	return nil
}
