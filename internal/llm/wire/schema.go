package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// SchemaStyle says how much of JSON Schema a provider takes.
type SchemaStyle int

// The styles. All need a plain object at the top and items in every array.
const (
	// FullSchema keeps references.
	FullSchema SchemaStyle = iota
	// InlineSchema has references written out, for hosts that ignore them.
	InlineSchema
	// GeminiSchema is InlineSchema with only the keywords that Gemini knows.
	GeminiSchema
)

const (
	maxSchemaDepth = 32
	// maxSchemaWork bounds the bytes read, since references that are written
	// out can multiply a small schema without end.
	maxSchemaWork = 8 << 20
)

type converter struct {
	style SchemaStyle
	root  gjson.Result
	// open holds the references being written out, to find a cycle.
	open []string
	work int
	err  error
}

func convertSchema(text json.RawMessage, style SchemaStyle) (json.RawMessage, error) {
	if len(text) == 0 {
		text = json.RawMessage("{}")
	}
	if !json.Valid(text) || !gjson.ParseBytes(text).IsObject() {
		return nil, errors.New("its schema is not a JSON object")
	}
	c := converter{style: style, root: gjson.ParseBytes(text)}
	top := c.schema(c.root, 0, true)
	if c.err != nil {
		return nil, c.err
	}
	if top.has("type") && !hasType(top, "object") {
		return nil, errors.New("its arguments are not an object")
	}
	top.set("type", `"object"`)
	top.fill("properties", "{}")
	top.keep(func(key string) bool { return !slices.Contains([]string{"$schema", "not", "enum"}, key) })
	return json.RawMessage(top.String()), nil
}

// schema converts one schema. The top of a tool's schema, and whatever is
// merged into it, may hold neither a reference nor alternatives.
func (c *converter) schema(value gjson.Result, depth int, top bool) *object {
	if c.work += len(value.Raw); c.err == nil && (depth > maxSchemaDepth || c.work > maxSchemaWork) {
		c.err = errors.New("its schema is too large or too deeply nested")
	}
	if c.err != nil {
		return objectOf("")
	}
	node := objectOf(value.Raw)
	inline := c.style != FullSchema
	if inline {
		node.take("$defs")
		node.take("definitions")
	}
	var bases []*object
	if reference := node.get("$ref").Str; reference != "" {
		if target := c.resolve(reference); top || inline {
			node.take("$ref")
			bases = append(bases, c.writeOut(reference, target, depth, top))
		}
	}
	if top || inline {
		for _, base := range node.take("allOf").Array() {
			bases = append(bases, c.schema(base, depth+1, top))
		}
	}
	if top {
		if choices := append(node.take("anyOf").Array(), node.take("oneOf").Array()...); len(choices) > 0 {
			bases = append(bases, c.union(choices, depth))
		}
	}
	c.descend(node, depth)
	for _, base := range bases {
		merge(node, base)
	}
	if c.style == GeminiSchema {
		narrowForGemini(node)
	} else if hasType(node, "array") {
		node.fill("items", "{}")
	}
	return node
}

// descend converts the schemas inside a schema.
func (c *converter) descend(node *object, depth int) {
	convert := func(value gjson.Result) string {
		if value.IsBool() && c.style == FullSchema {
			return value.Raw
		}
		return c.schema(value, depth+1, false).String()
	}
	// A tuple in the spelling of older drafts, which vendors refuse.
	if node.get("items").IsArray() {
		node.set("prefixItems", node.take("items").Raw)
	}
	for _, key := range node.keys {
		switch key {
		case "properties", "patternProperties", "$defs", "definitions":
			members := objectOf(node.values[key])
			for _, name := range members.keys {
				members.set(name, convert(members.get(name)))
			}
			node.set(key, members.String())
		case "anyOf", "oneOf", "allOf", "prefixItems":
			var members []string
			for _, member := range node.get(key).Array() {
				members = append(members, convert(member))
			}
			node.set(key, list(members))
		case "items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else":
			if value := node.get(key); value.IsObject() || key == "items" {
				node.set(key, convert(value))
			}
		}
	}
}

func (c *converter) resolve(reference string) gjson.Result {
	var target gjson.Result
	if parsed, err := url.Parse(reference); err == nil && (reference == "#" || strings.HasPrefix(reference, "#/")) {
		target = c.root
		for _, step := range strings.Split(parsed.Fragment, "/")[1:] {
			target = target.Get(gjson.Escape(strings.NewReplacer("~1", "/", "~0", "~").Replace(step)))
		}
	}
	if !target.Exists() {
		c.err = fmt.Errorf("its schema refers to %q, which it does not hold", reference)
	}
	return target
}

func (c *converter) writeOut(reference string, target gjson.Result, depth int, top bool) *object {
	if slices.Contains(c.open, reference) {
		c.err = fmt.Errorf("its schema is recursive at %q", reference)
	}
	c.open = append(c.open, reference)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	return c.schema(target, depth+1, top)
}

// union makes one object of alternatives: it has the properties of them all,
// each in every form that they give it, and requires none.
func (c *converter) union(choices []gjson.Result, depth int) *object {
	properties, forms := objectOf(""), map[string][]string{}
	for _, choice := range choices {
		for name, form := range c.schema(choice, depth+1, true).get("properties").ForEach {
			properties.fill(name.Str, form.Raw)
			if !slices.Contains(forms[name.Str], form.Raw) {
				forms[name.Str] = append(forms[name.Str], form.Raw)
			}
		}
	}
	for _, name := range properties.keys {
		if len(forms[name]) > 1 {
			properties.set(name, `{"anyOf":`+list(forms[name])+"}")
		}
	}
	return objectOf(`{"properties":` + properties.String() + "}")
}

// merge adds to a schema what a base says and it does not.
func merge(node, base *object) {
	for _, key := range base.keys {
		switch key {
		case "properties":
			properties, inherited := objectOf(node.values[key]), objectOf(base.values[key])
			for _, name := range inherited.keys {
				properties.fill(name, inherited.values[name])
			}
			node.set(key, properties.String())
		case "required":
			names := objectOf("")
			for _, name := range append(node.get(key).Array(), base.get(key).Array()...) {
				names.set(name.Str, name.Raw)
			}
			node.set(key, string(Raw(append([]string{}, names.keys...))))
		default:
			node.fill(key, base.values[key])
		}
	}
}

func hasType(node *object, name string) bool {
	return slices.ContainsFunc(node.get("type").Array(), func(kind gjson.Result) bool { return kind.Str == name })
}
