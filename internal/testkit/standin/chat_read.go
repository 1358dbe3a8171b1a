package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// chat is the Chat Completions API, as OpenAI and compatible hosts serve it.
type chat struct{ openAI }

var (
	mistralCallID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	// openAIReasoner matches the models that refuse max_tokens.
	openAIReasoner = regexp.MustCompile(`^(o\d|gpt-[5-9])`)
)

const commonChatFields = `model messages tools tool_choice parallel_tool_calls stream max_tokens temperature top_p stop n
	response_format presence_penalty frequency_penalty reasoning_effort metadata prediction prompt_cache_key `

func (chat) serves(path string) bool { return path == "/v1/chat/completions" }

func (c chat) overflow(tokens int) *Error {
	window := c.options.Context
	switch c.options.Dialect {
	case "llamacpp":
		refusal := invalid("request (%d tokens) exceeds the available context size (%d tokens), try increasing it", tokens, window)
		refusal.Body = encode(object{"error": object{
			"code": 400, "type": "exceed_context_size_error", "message": refusal.Message, "n_prompt_tokens": tokens, "n_ctx": window,
		}})
		return refusal
	case "mistral":
		return invalid("Prompt contains %d tokens and 0 draft tokens, too large for model with %d maximum context length", tokens, window)
	case "xai":
		return invalid("This model's maximum prompt length is %d but the request contains %d tokens.", window, tokens)
	case "groq":
		return invalid("Please reduce the length of the messages or completion.").coded("context_length_exceeded")
	}
	return invalid("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens. "+
		"Please reduce the length of the messages.", window, tokens).coded("context_length_exceeded")
}

func (c chat) read(_ *http.Request, request *Request) *Error {
	body := request.json.Map()
	if refusal := c.readSettings(body, request); refusal != nil {
		return refusal
	}
	if refusal := c.checkFields(body, request); refusal != nil {
		return refusal
	}
	request.MaxOutput = int(cmp.Or(body["max_completion_tokens"].Int(), body["max_tokens"].Int()))
	for i, tool := range body["tools"].Array() {
		request.addMarkable("tool", tool, tokensIn(tool.Raw))
		if c.is("openrouter") && strings.HasPrefix(tool.Get("type").Str, "openrouter:") {
			continue
		}
		if refusal := c.readFunction(fmt.Sprintf("tools[%d].function", i), tool.Get("function"), request); refusal != nil {
			return refusal
		}
	}
	var open openCalls
	previous := ""
	for i, message := range body["messages"].Array() {
		role := message.Get("role").Str
		if role != "tool" && len(open) > 0 {
			break
		}
		if refusal := c.checkRole(i, role, previous, request.Model); refusal != nil {
			return refusal
		}
		if refusal := c.readMessage(fmt.Sprintf("messages[%d]", i), message, &open, request); refusal != nil {
			return refusal
		}
		previous = role
	}
	if len(open) > 0 {
		return invalid("An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "+
			"The following tool_call_ids did not have response messages: %s", open)
	}
	return nil
}

func (c chat) checkFields(body map[string]gjson.Result, request *Request) *Error {
	if c.is("mistral") {
		if unknown := unknownField(request.json, commonChatFields+"random_seed safe_prompt prompt_mode"); unknown != "" {
			return invalid("body.%s: Extra inputs are not permitted", unknown).withStatus(http.StatusUnprocessableEntity)
		}
	}
	if !c.is("openai") {
		return nil
	}
	const fields = commonChatFields + `max_completion_tokens stream_options seed user store service_tier logprobs top_logprobs
		logit_bias modalities audio verbosity safety_identifier prompt_cache_retention prompt_cache_options web_search_options`
	switch unknown := unknownField(request.json, fields); {
	case unknown != "":
		return unknownParameter(unknown)
	case body["max_tokens"].Exists() && openAIReasoner.MatchString(request.Model):
		return invalid("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.").
			coded("unsupported_parameter")
	case body["tool_choice"].Exists() && len(body["tools"].Array()) == 0:
		return invalid("Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are specified.")
	case body["stream_options"].Exists() && !request.Stream:
		return invalid("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
	}
	return nil
}

func (c chat) checkRole(index int, role, previous, model string) *Error {
	instructs := role == "system" || role == "developer"
	switch {
	case role == "developer" && !c.is("openai"), instructs && strings.HasPrefix(model, "o1-mini"),
		!instructs && role != "user" && role != "assistant" && role != "tool":
		return invalid("Unsupported value: 'messages[%d].role' does not support '%s' with this model.", index, role).coded("unsupported_value")
	case instructs && index > 0 && (c.options.OneSystem || c.options.local()):
		return invalid("System message must be at the beginning.")
	case c.is("mistral") && previous == "tool" && role != "tool" && role != "assistant":
		return invalid("Unexpected role '%s' after role 'tool'", role)
	}
	return nil
}

func (c chat) readMessage(path string, message gjson.Result, open *openCalls, request *Request) *Error {
	role, content := message.Get("role").Str, message.Get("content")
	if role != "assistant" && content.Type == gjson.Null {
		return invalid("Invalid value for 'content': expected a string, got null.")
	}
	var turn *Turn
	text := &request.System
	switch role {
	case "assistant", "user":
		turn = request.turn(role)
		text = &turn.Text
	case "tool":
		call, found := open.answer(message.Get("tool_call_id").Str)
		if !found {
			return invalid("Invalid parameter: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.")
		}
		turn = request.turn("user")
		turn.Results = append(turn.Results, Result{CallID: call.ID, Name: call.Name})
		text, role = &turn.Results[len(turn.Results)-1].Text, role+call.ID
	}
	for _, part := range blocksOf(content) {
		switch kind := part.Get("type").Str; {
		case kind == "text":
			words := part.Get("text").Str
			addLine(text, words)
			request.add(role+words, tokensIn(words), false)
		case kind == "thinking" && c.is("mistral"):
			request.add(part.Raw, tokensIn(part.Raw), false)
		case kind != "image_url":
			return invalid("Invalid value: '%s'. Supported values are: 'text' and 'image_url'.", kind).coded("invalid_value")
		case role != "user":
			return invalid("Invalid '%s'. Image URLs are only allowed for messages with role 'user'.", path).coded("invalid_value")
		default:
			if refusal := c.readImage(cmp.Or(part.Get("image_url.url").Str, part.Get("image_url").Str), turn, request); refusal != nil {
				return refusal
			}
		}
	}
	if role != "assistant" {
		return nil
	}
	if refusal := c.readReasoning(path, message, turn, request); refusal != nil {
		return refusal
	}
	return c.readCalls(path, message, open, turn, request)
}

func (c chat) readReasoning(path string, message gjson.Result, turn *Turn, request *Request) *Error {
	given := message.Get("reasoning_content")
	switch {
	case given.Exists() && (c.is("groq") || c.is("mistral")):
		return invalid("'%s': property 'reasoning_content' is unsupported", path)
	case c.is("deepseek") && request.Model != "deepseek-chat" && message.Get("tool_calls.0").Exists() && given.Type != gjson.String:
		return invalid("The `reasoning_content` in the thinking mode must be passed back to the API.")
	}
	thought, details := cmp.Or(given.Str, message.Get("reasoning").Str), message.Get("reasoning_details")
	for _, detail := range details.Array() {
		thought = cmp.Or(thought, detail.Get("text").Str)
		if detail.Get("format").Str != "anthropic-claude-v1" {
			continue
		}
		if !c.signer.made(detail.Get("signature").Str, request.Model, detail.Get("text").Str) {
			return invalid("Provider returned error: %s: Invalid `signature` in `thinking` block", path)
		}
		turn.Signed = true
	}
	turn.Reasoning += thought
	request.add(thought+details.Raw, tokensIn(thought), false)
	return nil
}

func (c chat) readCalls(path string, message gjson.Result, open *openCalls, turn *Turn, request *Request) *Error {
	calls, content := message.Get("tool_calls"), message.Get("content")
	switch none := len(calls.Array()) == 0; {
	case none && calls.IsArray() && (c.is("openai") || c.is("deepseek")):
		return invalid("Invalid '%s.tool_calls': empty array. Expected an array with minimum length 1, but got an empty array instead.", path).
			coded("empty_array")
	case none && (content.Type == gjson.Null || c.is("mistral") && turn.Text == ""):
		return invalid("Assistant message must have either content or tool_calls, but not none.")
	}
	for i, item := range calls.Array() {
		path := fmt.Sprintf("%s.tool_calls[%d]", path, i)
		arguments := item.Get("function.arguments")
		call := Call{item.Get("id").Str, item.Get("function.name").Str, arguments.Str}
		_, repeated := open.answer(call.ID)
		switch {
		case call.ID == "":
			return missingParameter(path + ".id")
		case repeated:
			return invalid("Duplicate value for 'tool_call_id' of '%s'.", call.ID)
		case c.is("openai") && len(call.ID) > 40:
			return tooLong(path+".id", call.ID, 40)
		case c.is("mistral") && !mistralCallID.MatchString(call.ID):
			return invalid("Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", call.ID)
		case arguments.Type != gjson.String:
			return missingParameter(path + ".function.arguments")
		case !c.is("openai") && !gjson.Valid(call.Arguments):
			return invalid("invalid tool call arguments")
		}
		if refusal := c.checkName(path+".function.name", call.Name); refusal != nil && c.is("openai") {
			return refusal
		}
		*open, turn.Calls = append(*open, call), append(turn.Calls, call)
		request.add(item.Raw, tokensIn(call.Name+call.Arguments), false)
	}
	return nil
}
