package standin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// geminiSchemaFields is the subset of OpenAPI that "parameters" takes.
const geminiSchemaFields = `type format title description nullable enum items properties required anyOf default example pattern
	minimum maximum minItems maxItems minLength maxLength minProperties maxProperties propertyOrdering`

func readDeclaration(path string, function gjson.Result, request *Request) *Error {
	name, subset := function.Get("name").Str, function.Get("parameters")
	full := cmp.Or(function.Get("parametersJsonSchema").Raw, function.Get("parameters_json_schema").Raw)
	const fields = "name description behavior parameters parametersJsonSchema parameters_json_schema response responseJsonSchema"
	var refusal *Error
	switch unknown := unknownField(function, fields); {
	case unknown != "":
		refusal = unknownName(unknown, path)
	case !geminiToolName.MatchString(name):
		refusal = invalid("* GenerateContentRequest.%s.name: Invalid function name. Must start with a letter or an underscore.", path)
	case request.Offers(name):
		refusal = invalid("Duplicate function declaration found: %s", name)
	case subset.Exists():
		refusal = checkGeminiSchema(path+".parameters", subset, true)
	case full != "":
		refusal = checkGeminiSchema(path+".parameters_json_schema", gjson.Parse(full), false)
	}
	request.Tools = append(request.Tools, Tool{name, function.Get("description").Str, cmp.Or(subset.Raw, full)})
	return refusal
}

// checkGeminiSchema checks a schema of the subset, or else a JSON Schema.
func checkGeminiSchema(path string, schema gjson.Result, subset bool) *Error {
	fields := schema.Map()
	if subset {
		if refusal := checkSubset(path, schema); refusal != nil {
			return refusal
		}
	}
	for name := range fields {
		if fields["$ref"].Exists() && !strings.HasPrefix(name, "$") {
			return invalid("* GenerateContentRequest.%s: Schema.ref was set alongside unsupported fields: %s", path, name)
		}
	}
	if strings.EqualFold(fields["type"].Str, "array") && !fields["items"].Exists() && !fields["prefixItems"].Exists() {
		return invalid("* GenerateContentRequest.%s.items: missing field.", path)
	}
	properties := fields["properties"].Map()
	for i, name := range fields["required"].Array() {
		if !properties[name.Str].Exists() {
			return invalid("* GenerateContentRequest.%s.required[%d]: property is not defined", path, i)
		}
	}
	inner := map[string]gjson.Result{}
	if fields["items"].Exists() {
		inner["items"] = fields["items"]
	}
	for _, group := range []string{"properties", "$defs", "anyOf"} {
		fields[group].ForEach(func(key, value gjson.Result) bool {
			inner[fmt.Sprintf("%s[%s]", group, key)] = value
			return true
		})
	}
	for name, value := range inner {
		if refusal := checkGeminiSchema(path+"."+name, value, subset); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkSubset(path string, schema gjson.Result) *Error {
	switch unknown := unknownField(schema, geminiSchemaFields); {
	case !schema.IsObject():
		return invalid("Invalid value at '%s' (type.googleapis.com/google.ai.generativelanguage.v1beta.Schema), %s", path, schema.Raw)
	case unknown != "":
		return unknownName(unknown, path)
	case schema.Get("type").IsArray():
		return invalid(`Invalid JSON payload received. Unknown name "type" at '%s': Proto field is not repeating, cannot start list.`, path)
	case slices.ContainsFunc(schema.Get("enum").Array(), func(value gjson.Result) bool { return value.Type != gjson.String }):
		return invalid("Invalid value at '%s.enum' (TYPE_STRING)", path)
	}
	return nil
}
