package standin

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// gemini is Google's generateContent API.
type gemini struct {
	options Options
	signer  signer
}

var (
	geminiPath     = regexp.MustCompile(`^/v1(?:beta|alpha)?/models/([^:]+):(generateContent|streamGenerateContent)$`)
	geminiToolName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}$`)
	// geminiUnsigned matches the models from before signatures were required.
	geminiUnsigned = regexp.MustCompile(`^gemini-[12]\.`)
)

func (gemini) serves(path string) bool { return geminiPath.MatchString(path) }

func (g gemini) authorise(r *http.Request) *Error {
	if key := g.options.Key; key != "" && r.Header.Get("X-Goog-Api-Key") != key && r.URL.Query().Get("key") != key {
		return invalid("API key not valid. Please pass a valid API key.").coded("API_KEY_INVALID")
	}
	return nil
}

func (gemini) noSuchModel(model string) *Error {
	return invalid("models/%s is not found for API version v1beta, or is not supported for generateContent. "+
		"Call ListModels to see the list of available models and their supported methods.", model).withStatus(http.StatusNotFound)
}

func (g gemini) overflow(tokens int) *Error {
	return invalid("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, g.options.Context)
}

func unknownName(name, path string) *Error {
	return invalid(`Invalid JSON payload received. Unknown name "%s" at '%s': Cannot find field.`, name, path)
}

func (g gemini) read(r *http.Request, request *Request) *Error {
	route, body := geminiPath.FindStringSubmatch(r.URL.Path), request.json.Map()
	request.Model, request.Stream = route[1], route[2] == "streamGenerateContent"
	request.MaxOutput = int(body["generationConfig"].Get("maxOutputTokens").Int())
	request.ToolChoice = map[string]string{"ANY": "required", "NONE": "none"}[body["toolConfig"].Get("functionCallingConfig.mode").Str]
	const fields = "model contents systemInstruction tools toolConfig generationConfig safetySettings cachedContent serviceTier"
	if unknown := unknownField(request.json, fields); unknown != "" {
		return unknownName(unknown, "")
	}
	request.add(body["tools"].Raw, tokensIn(body["tools"].Raw), false)
	for _, tool := range body["tools"].Array() {
		for i, function := range tool.Get("functionDeclarations").Array() {
			if refusal := readDeclaration(fmt.Sprintf("tools[0].function_declarations[%d]", i), function, request); refusal != nil {
				return refusal
			}
		}
	}
	if request.ToolChoice != "" && len(request.Tools) == 0 {
		return invalid("Function calling config is set without function_declarations.")
	}
	for _, part := range body["systemInstruction"].Get("parts").Array() {
		addLine(&request.System, part.Get("text").Str)
	}
	request.add(request.System, tokensIn(request.System), false)
	return g.readContents(body["contents"].Array(), request)
}

func (g gemini) readContents(contents []gjson.Result, request *Request) *Error {
	var open []Call
	for i, content := range contents {
		role, known := map[string]string{"": "user", "user": "user", "model": "assistant"}[content.Get("role").Str]
		parts, answers := content.Get("parts").Array(), int(content.Get("parts.#.functionResponse|#").Int())
		switch {
		case !known:
			return invalid("Please use a valid role: user, model.")
		case len(parts) == 0:
			return invalid("* GenerateContentRequest.contents[%d].parts: contents.parts must not be empty.", i)
		case answers > 0 && len(open) == 0:
			return invalid("Please ensure that function response turn comes immediately after a function call turn.")
		case answers != len(open):
			return unequalResponses()
		case content.Get("parts.#(functionCall)").Exists() && (i == 0 || request.Last().Role != "user"):
			return invalid("Please ensure that function call turn comes immediately after a user turn or after a function response turn.")
		}
		turn := request.turn(role)
		for j, part := range parts {
			if refusal := g.readPart(fmt.Sprintf("contents[%d].parts[%d]", i, j), part, &open, turn, request); refusal != nil {
				return refusal
			}
		}
	}
	if len(open) > 0 {
		return unequalResponses()
	}
	if geminiUnsigned.MatchString(request.Model) {
		return nil
	}
	// Only the steps since the user last wrote are held to their signatures.
	for i, content := range slices.Backward(contents) {
		if content.Get("role").Str != "model" && !content.Get("parts.#(functionResponse)").Exists() {
			break
		}
		if first := content.Get("parts.#(functionCall)"); first.Exists() && first.Get("thoughtSignature").Str == "" {
			return invalid("Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. "+
				"Additional data, function call `default_api:%s` , position %d.", first.Get("functionCall.name").Str, i+1)
		}
	}
	return nil
}

func unequalResponses() *Error {
	return invalid("Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
}

func (g gemini) readPart(path string, part gjson.Result, open *[]Call, turn *Turn, request *Request) *Error {
	const fields = "text thought thoughtSignature inlineData fileData functionCall functionResponse mediaResolution"
	if unknown := unknownField(part, fields); unknown != "" {
		return unknownName(unknown, path)
	}
	text, function, response := part.Get("text").Str, part.Get("functionCall"), part.Get("functionResponse")
	signature := standardBase64(part.Get("thoughtSignature").Str)
	if signature != "" && !isPlaceholder(signature) {
		if !g.signer.made(signature, request.Model, function.Get("name").Str) {
			return invalid("Corrupted thought signature.")
		}
		turn.Signed = true
	}
	tokens, media := tokensIn(text), []gjson.Result{part}
	switch {
	case function.Exists():
		call := Call{function.Get("id").Str, function.Get("name").Str, function.Get("args").Raw}
		if call.Arguments != "" && !function.Get("args").IsObject() {
			return invalid("Invalid value at '%s.function_call.args' (type.googleapis.com/google.protobuf.Struct)", path)
		}
		*open, turn.Calls, tokens = append(*open, call), append(turn.Calls, call), tokensIn(call.Name+call.Arguments)
	case response.Exists():
		name, value := response.Get("name").Str, response.Get("response")
		i := slices.IndexFunc(*open, func(call Call) bool { return call.Name == name })
		switch {
		case i < 0:
			return invalid("* GenerateContentRequest.%s.function_response.name: Name does not match a function call.", path)
		case !value.IsObject():
			return invalid("Invalid value at '%s.function_response.response' (type.googleapis.com/google.protobuf.Struct)", path)
		case response.Get("parts").Exists() && geminiUnsigned.MatchString(request.Model):
			return invalid("Multimodal function responses are not supported for this model.")
		}
		result := Result{CallID: response.Get("id").Str, Name: name}
		for _, field := range value.Get("@values").Array() {
			addLine(&result.Text, field.String())
		}
		*open, turn.Results = slices.Delete(*open, i, i+1), append(turn.Results, result)
		tokens, media = tokensIn(result.Text), response.Get("parts").Array()
	case part.Get("thought").Bool():
		turn.Reasoning += text
	case text == "" && signature == "" && !part.Get("inlineData").Exists() && !part.Get("fileData").Exists():
		return invalid("* GenerateContentRequest.%s.data: required oneof field 'data' must have one initialized field", path)
	default:
		turn.Text += text
	}
	for _, holder := range media {
		if data := holder.Get("inlineData.data"); data.Exists() {
			image, readable := decodeImage(standardBase64(data.Str))
			if !readable {
				return invalid("Unable to process input image.")
			}
			turn.Images, tokens = append(turn.Images, image), tokens+image.tokens()
		}
	}
	request.add(turn.Role+part.Raw, tokens, false)
	return nil
}

// standardBase64 is needed because Google reads bytes in either alphabet.
func standardBase64(text string) string {
	return strings.NewReplacer("-", "+", "_", "/").Replace(text)
}

// isPlaceholder knows the two documented stand-ins for a signature, which
// clients send both bare and encoded.
func isPlaceholder(signature string) bool {
	return slices.ContainsFunc([]string{"skip_thought_signature_validator", "context_engineering_is_the_way_to_go"}, func(word string) bool {
		return signature == standardBase64(word) || signature == base64.StdEncoding.EncodeToString([]byte(word))
	})
}
