package standin

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// anthropic is the Messages API.
type anthropic struct {
	options Options
	signer  signer
}

var plainName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

const anthropicFields = `model messages max_tokens system tools tool_choice thinking stream metadata temperature top_p top_k
	stop_sequences service_tier cache_control output_config container context_management inference_geo mcp_servers speed diagnostics`

func (anthropic) serves(path string) bool { return path == "/v1/messages" }

func (a anthropic) authorise(r *http.Request) *Error {
	switch key := a.options.Key; {
	case key != "" && r.Header.Get("X-Api-Key") != key && r.Header.Get("Authorization") != "Bearer "+key:
		return invalid("invalid x-api-key").withStatus(http.StatusUnauthorized)
	case r.Header.Get("Anthropic-Version") == "":
		return invalid("anthropic-version: header is required")
	}
	return nil
}

func (anthropic) noSuchModel(model string) *Error {
	return invalid("model: %s", model).withStatus(http.StatusNotFound)
}

func (a anthropic) overflow(tokens int) *Error {
	return invalid("prompt is too long: %d tokens > %d maximum", tokens, a.options.Context)
}

func (a anthropic) read(_ *http.Request, request *Request) *Error {
	body := request.json.Map()
	request.Model, request.MaxOutput, request.Stream = body["model"].Str, int(body["max_tokens"].Int()), body["stream"].Bool()
	request.ToolChoice = map[string]string{"any": "required", "tool": "required", "none": "none"}[body["tool_choice"].Get("type").Str]
	budget := int(body["thinking"].Get("budget_tokens").Int())
	budgeted := body["thinking"].Get("type").Str == "enabled"
	switch unknown := unknownField(request.json, anthropicFields); {
	case unknown != "":
		return invalid("%s: Extra inputs are not permitted", unknown)
	case request.MaxOutput < 1:
		return invalid("max_tokens: Field required")
	case budgeted && budget < 1024:
		return invalid("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
	case budgeted && budget >= request.MaxOutput:
		return invalid("`max_tokens` must be greater than `thinking.budget_tokens`.")
	case budgeted && request.ToolChoice == "required":
		return invalid("Thinking may not be enabled when tool_choice forces tool use.")
	case request.ToolChoice == "required" && len(body["tools"].Array()) == 0:
		return invalid("tool_choice may only be specified while providing tools")
	}
	if refusal := a.readTools(body["tools"], request); refusal != nil {
		return refusal
	}
	for _, block := range blocksOf(body["system"]) {
		text := block.Get("text").Str
		if text == "" && body["system"].IsArray() {
			return invalid("system: text content blocks must be non-empty")
		}
		addLine(&request.System, text)
		request.addMarkable("system", block, tokensIn(text))
	}
	if refusal := a.readMessages(body["messages"].Array(), request); refusal != nil {
		return refusal
	}
	if body["cache_control"].IsObject() {
		request.pieces[len(request.pieces)-1].marked = true
	}
	return a.checkWhole(request, budgeted)
}

// blocksOf reads content that is either a string or a list of blocks.
func blocksOf(content gjson.Result) []gjson.Result {
	if content.Type == gjson.String {
		return []gjson.Result{gjson.Parse(`{"type":"text","text":` + content.Raw + `}`)}
	}
	return content.Array()
}

// addMarkable adds a block without its cache mark, which is no part of the prompt.
func (r *Request) addMarkable(role string, block gjson.Result, tokens int) {
	raw, marked := block.Raw, block.Get("cache_control").IsObject()
	if marked {
		raw, _ = sjson.Delete(raw, "cache_control")
	}
	r.add(role+raw, tokens, marked)
}

func (anthropic) readTools(tools gjson.Result, request *Request) *Error {
	for i, tool := range tools.Array() {
		request.addMarkable("tool", tool, tokensIn(tool.Raw))
		if kind := tool.Get("type").Str; kind != "" && kind != "custom" {
			continue
		}
		name, schema := tool.Get("name").Str, tool.Get("input_schema")
		switch {
		case !plainName.MatchString(name) || len(name) > 128:
			return invalid("tools.%d.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'", i)
		case request.Offers(name):
			return invalid("tools: Tool names must be unique.")
		case schema.Get("type").Str != "object":
			return invalid("tools.%d.custom.input_schema.type: Input should be 'object'", i)
		case combinesAtTop(schema):
			return invalid("tools.%d.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level", i)
		}
		request.Tools = append(request.Tools, Tool{name, tool.Get("description").Str, schema.Raw})
	}
	return nil
}

func combinesAtTop(schema gjson.Result) bool {
	return schema.Get("oneOf").Exists() || schema.Get("anyOf").Exists() || schema.Get("allOf").Exists()
}

// anthropicHistory is what the rules on calls need to know of the messages so far.
type anthropicHistory struct {
	open openCalls
	used map[string]bool
}

func (a anthropic) readMessages(messages []gjson.Result, request *Request) *Error {
	if len(messages) == 0 {
		return invalid("messages: at least one message is required")
	}
	history := &anthropicHistory{used: map[string]bool{}}
	for i, message := range messages {
		role, blocks := message.Get("role").Str, blocksOf(message.Get("content"))
		switch {
		case role == "system" && i > 0 && !a.options.OneSystem:
			role = "user"
		case role != "user" && role != "assistant":
			return invalid(`messages: Unexpected role "%s". The Messages API accepts a top-level `+"`system`"+` parameter.`, role)
		case len(blocks) == 0:
			return invalid("messages.%d: all messages must have non-empty content except for the optional final assistant message", i)
		}
		for j, block := range blocks {
			kind := block.Get("type").Str
			answering := role == "user" || len(request.Turns) > 0 && request.Last().Role == "user"
			if answering && kind != "tool_result" && len(history.open) > 0 {
				return history.unanswered(i - 1)
			}
			if refusal := a.readBlock(fmt.Sprintf("messages.%d.content.%d", i, j), block, role, history, request); refusal != nil {
				return refusal
			}
		}
	}
	if len(history.open) > 0 {
		return history.unanswered(len(messages) - 1)
	}
	return nil
}

func (h *anthropicHistory) unanswered(message int) *Error {
	return invalid("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
		"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", message, h.open)
}

func (a anthropic) readBlock(path string, block gjson.Result, role string, history *anthropicHistory, request *Request) *Error {
	turn, kind := request.turn(role), block.Get("type").Str
	fields := map[string]string{
		"text": "text citations cache_control", "thinking": "thinking signature", "image": "source cache_control transformations",
		"tool_use": "id name input caller cache_control toolset_name", "tool_result": "tool_use_id content is_error status cache_control toolset_name",
	}[kind]
	if unknown := unknownField(block, "type "+fields); fields != "" && unknown != "" {
		return invalid("%s.%s.%s: Extra inputs are not permitted", path, kind, unknown)
	}
	tokens := 0
	switch kind {
	case "text", "image":
		var refusal *Error
		if tokens, refusal = a.readContent(path, block, &turn.Text, turn); refusal != nil {
			return refusal
		}
	case "thinking":
		text := block.Get("thinking").Str
		if !a.signer.made(block.Get("signature").Str, request.Model, text) {
			return invalid("%s: Invalid `signature` in `thinking` block", path)
		}
		turn.Reasoning, turn.Signed, tokens = turn.Reasoning+text, true, tokensIn(text)
	case "redacted_thinking":
		if !a.signer.made(block.Get("data").Str, request.Model, "") {
			return invalid("%s: Invalid `data` in `redacted_thinking` block", path)
		}
		turn.Signed = true
	case "tool_use":
		call := Call{block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw}
		switch {
		case !plainName.MatchString(call.ID):
			return invalid("%s.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'", path)
		case history.used[call.ID]:
			return invalid("%s: `tool_use` ids must be unique", path)
		case call.Name == "":
			return invalid("%s.tool_use.name: String should have at least 1 character", path)
		case !block.Get("input").IsObject():
			return invalid("%s.tool_use.input: Input should be a valid dictionary", path)
		}
		history.used[call.ID], history.open = true, append(history.open, call)
		turn.Calls, tokens = append(turn.Calls, call), tokensIn(call.Name+call.Arguments)
	case "tool_result":
		var refusal *Error
		if tokens, refusal = a.readResult(path, block, history, turn); refusal != nil {
			return refusal
		}
	case "document", "search_result", "server_tool_use", "web_search_tool_result", "compaction":
		tokens = tokensIn(block.Raw)
	default:
		return invalid("%s: Input tag '%s' found using 'type' does not match any of the expected tags", path, kind)
	}
	request.addMarkable(role, block, tokens)
	return nil
}

func (a anthropic) readResult(path string, block gjson.Result, history *anthropicHistory, turn *Turn) (int, *Error) {
	id, content := block.Get("tool_use_id").Str, block.Get("content")
	call, found := history.open.answer(id)
	if !found {
		return 0, invalid("%s: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
			"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", path, id)
	}
	result, tokens := Result{CallID: id, Name: call.Name, Text: content.Str}, tokensIn(content.Str)
	if content.IsArray() {
		for i, inner := range content.Array() {
			more, refusal := a.readContent(fmt.Sprintf("%s.tool_result.content.%d", path, i), inner, &result.Text, turn)
			if refusal != nil {
				return 0, refusal
			}
			tokens += more
		}
	}
	if tokens == 0 && block.Get("is_error").Bool() {
		return 0, invalid("%s.tool_result: content cannot be empty if `is_error` is true", path)
	}
	turn.Results = append(turn.Results, result)
	return tokens, nil
}

// readContent reads a text or an image, and returns its tokens.
func (anthropic) readContent(path string, block gjson.Result, text *string, turn *Turn) (int, *Error) {
	if block.Get("type").Str != "image" {
		words := block.Get("text").Str
		if strings.TrimSpace(words) == "" {
			return 0, invalid("messages: text content blocks must contain non-whitespace text")
		}
		addLine(text, words)
		return tokensIn(words), nil
	}
	const mostBytes = 5 << 20
	encoded := block.Get("source.data").Str
	image, readable := decodeImage(encoded)
	switch claimed := block.Get("source.media_type").Str; {
	case !readable:
		return 0, invalid("Could not process image")
	case claimed != image.MediaType:
		return 0, invalid("%s.image.source.base64.data: Image does not match the provided media type %s", path, claimed)
	case len(encoded) > mostBytes:
		return 0, invalid("%s.image.source.base64: image exceeds 5 MB maximum: %d bytes > %d bytes", path, len(encoded), mostBytes)
	case max(image.Width, image.Height) > 8000:
		return 0, invalid("%s.image.source.base64.data: At least one of the image dimensions exceed max allowed size: 8000 pixels", path)
	}
	turn.Images = append(turn.Images, image)
	return image.tokens(), nil
}

// checkWhole applies the rules that span the request.
func (anthropic) checkWhole(request *Request, budgeted bool) *Error {
	marks := 0
	for _, piece := range request.pieces {
		if piece.marked {
			marks++
		}
	}
	if marks > 4 {
		return invalid("A maximum of 4 blocks with cache_control may be provided. Found %d.", marks)
	}
	images := request.Images()
	if len(images) > 100 {
		return invalid("Too much media: 0 document pages + %d images > 100", len(images))
	}
	for _, image := range images {
		if len(images) > 20 && max(image.Width, image.Height) > 2000 {
			return invalid("At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels")
		}
	}
	if first := request.toolLoopStart(); budgeted && first < len(request.Turns) && !request.Turns[first].Signed {
		return invalid("messages.%d.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`. "+
			"When `thinking` is enabled, a final `assistant` message must start with a thinking block.", first)
	}
	return nil
}

// toolLoopStart is the index of the first turn after the last one in which the
// user sent no results.
func (r *Request) toolLoopStart() int {
	start := len(r.Turns)
	for start > 0 && (r.Turns[start-1].Role == "assistant" || len(r.Turns[start-1].Results) > 0) {
		start--
	}
	return start
}
