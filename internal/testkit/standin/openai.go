package standin

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// openAI is what the chat and responses formats share.
type openAI struct {
	options Options
	signer  signer
}

func (o openAI) is(dialect string) bool { return o.options.Dialect == dialect }

func (o openAI) authorise(r *http.Request) *Error {
	if o.options.Key == "" || r.Header.Get("Authorization") == "Bearer "+o.options.Key {
		return nil
	}
	if o.is("xai") {
		return invalid("Incorrect API key provided. You can obtain an API key from https://console.x.ai.")
	}
	return invalid("Incorrect API key provided.").coded("invalid_api_key").withStatus(http.StatusUnauthorized)
}

func (openAI) noSuchModel(model string) *Error {
	return invalid("The model `%s` does not exist or you do not have access to it.", model).
		coded("model_not_found").withStatus(http.StatusNotFound)
}

func (o openAI) errorBody(failure *Error) object {
	inner := object{"message": failure.Message, "type": "invalid_request_error", "param": nil, "code": nil}
	if failure.Status >= 500 {
		inner["type"] = "server_error"
	}
	switch {
	case o.is("openrouter"):
		inner = object{"message": failure.Message, "code": failure.Status}
	case failure.Code != "":
		inner["code"] = failure.Code
	}
	return object{"error": inner}
}

func (o openAI) listModels() object {
	models := []object{}
	for _, id := range o.options.Models {
		model := object{"id": id, "object": "model", "owned_by": o.options.Dialect}
		if o.is("vllm") && o.options.Context > 0 {
			model["max_model_len"] = o.options.Context
		}
		models = append(models, model)
	}
	return object{"object": "list", "data": models}
}

// readSettings reads the fields that both formats spell alike.
func (openAI) readSettings(body map[string]gjson.Result, request *Request) *Error {
	request.Model, request.Stream = body["model"].Str, body["stream"].Bool()
	switch choice := body["tool_choice"]; {
	case choice.IsObject(), choice.Str == "required", choice.Str == "any":
		request.ToolChoice = "required"
	case choice.Str == "none":
		request.ToolChoice = "none"
	}
	if temperature := body["temperature"]; temperature.Float() < 0 {
		return invalid("Invalid 'temperature': decimal below minimum value. Expected a value >= 0, but got %s instead.", temperature.Raw).
			coded("decimal_below_min_value")
	}
	if key := body["prompt_cache_key"].Str; len(key) > 64 {
		return tooLong("prompt_cache_key", key, 64)
	}
	return nil
}

func tooLong(path, text string, most int) *Error {
	return invalid("Invalid '%s': string too long. Expected a string with maximum length %d, but got a string with length %d instead.",
		path, most, len(text)).coded("string_above_max_length")
}

func unknownParameter(path string) *Error {
	return invalid("Unknown parameter: '%s'.", path).coded("unknown_parameter")
}

func missingParameter(path string) *Error {
	return invalid("Missing required parameter: '%s'.", path).coded("missing_required_parameter")
}

func (o openAI) checkName(path, name string) *Error {
	switch {
	case !plainName.MatchString(name):
		return invalid("Invalid '%s': string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.", path).
			coded("invalid_value")
	case len(name) > 64:
		return tooLong(path, name, 64)
	}
	return nil
}

func (o openAI) readFunction(path string, function gjson.Result, request *Request) *Error {
	name, schema := function.Get("name").Str, function.Get("parameters")
	if refusal := o.checkName(path+".name", name); refusal != nil {
		return refusal
	}
	if fault := schemaFault(schema, function.Get("strict").Bool()); fault != "" && schema.IsObject() {
		return invalid("Invalid schema for function '%s': %s.", name, fault).coded("invalid_function_parameters")
	}
	request.Tools = append(request.Tools, Tool{name, function.Get("description").Str, schema.Raw})
	return nil
}

func schemaFault(schema gjson.Result, strict bool) string {
	switch {
	case schema.Get("type").Str != "object" || combinesAtTop(schema):
		return "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level"
	case !schema.Get("properties").Exists():
		return "In context=(), object schema missing properties"
	}
	return nestedFault(schema, "", strict)
}

func nestedFault(schema gjson.Result, context string, strict bool) string {
	switch kind := schema.Get("type").Raw; {
	case strings.Contains(kind, "array") && !schema.Get("items").Exists():
		return fmt.Sprintf("In context=(%s), array schema missing items", context)
	case strings.Contains(kind, "array"):
		return nestedFault(schema.Get("items"), context+"'items', ", strict)
	case strict && strings.Contains(kind, "object") && schema.Get("additionalProperties").Type != gjson.False:
		return fmt.Sprintf("In context=(%s), 'additionalProperties' is required to be supplied and to be false", context)
	}
	properties := schema.Get("properties").Map()
	if strict && len(schema.Get("required").Array()) < len(properties) {
		return fmt.Sprintf("In context=(%s), 'required' is required to be supplied and to be an array including every key in properties", context)
	}
	for name, property := range properties {
		if fault := nestedFault(property, context+"'properties', '"+name+"', ", strict); fault != "" {
			return fault
		}
	}
	return ""
}

// readImage adds the picture at a data: URL to the turn and the prompt.
func (openAI) readImage(url string, turn *Turn, request *Request) *Error {
	image, readable := decodeImageURL(url)
	if !readable || image.Bytes > 20<<20 {
		return invalid("You uploaded an unsupported image. Please make sure your image is below 20 MB in size and is of one " +
			"the following formats: ['png', 'jpeg', 'gif', 'webp'].").coded("invalid_image_format")
	}
	turn.Images = append(turn.Images, image)
	request.add(url, image.tokens(), false)
	return nil
}
