package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// narrowForGemini only ever loosens a schema, apart from the items of an array
// that names none. The tool itself still checks its arguments.
func narrowForGemini(node *object) {
	if constant := node.take("const"); constant.Exists() {
		node.fill("enum", list([]string{constant.Raw}))
	}
	if choices := node.take("oneOf"); choices.Exists() {
		node.fill("anyOf", choices.Raw)
	}
	if tuple := node.take("prefixItems"); tuple.Exists() {
		node.set("items", `{"anyOf":`+tuple.Raw+"}")
	}
	if hasType(node, "array") && len(node.get("items").Map()) == 0 {
		node.set("items", `{"anyOf":[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"object"}]}`)
	}
	if slices.ContainsFunc(node.get("enum").Array(), func(value gjson.Result) bool { return value.Type != gjson.String }) {
		node.set("description", string(Raw(strings.TrimSpace(node.get("description").Str+" One of "+node.take("enum").Raw+"."))))
	} else if node.has("enum") {
		node.fill("type", `"string"`)
	}
	if node.get("format").Str != "date-time" {
		node.take("format")
	}
	if properties := node.get("properties").Map(); len(properties) > 0 && node.has("required") {
		defined := []string{}
		for _, name := range node.get("required").Array() {
			if properties[name.Str].Exists() {
				defined = append(defined, name.Raw)
			}
		}
		node.set("required", list(defined))
	}
	node.keep(func(key string) bool {
		return slices.Contains([]string{
			"type", "title", "description", "format", "enum", "default", "properties", "required", "additionalProperties",
			"items", "minItems", "maxItems", "minimum", "maximum", "minLength", "maxLength", "pattern", "anyOf",
		}, key)
	})
}
