package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func TestSchemasAreConverted(t *testing.T) {
	const referring = `{"type":"object","properties":{"z":{"$ref":"#/$defs/a~1b","description":"Mine."}},"$defs":{"a/b":{"type":"string","description":"Its."}}}`
	for name, c := range map[string]struct {
		style    SchemaStyle
		in, want string
	}{
		"no schema":         {FullSchema, "", `{"type":"object","properties":{}}`},
		"reference kept":    {FullSchema, referring, referring},
		"reference inlined": {GeminiSchema, referring, `{"type":"object","properties":{"z":{"description":"Mine.","type":"string"}}}`},
		"reference at the top": {FullSchema, `{"$ref":"#/$defs/a","$defs":{"a":{"type":"object"}}}`,
			`{"$defs":{"a":{"type":"object"}},"type":"object","properties":{}}`},
		"alternatives at the top": {FullSchema, `{"oneOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"properties":{"a":{"const":2},"b":{}}}]}`,
			`{"properties":{"a":{"anyOf":[{"const":1},{"const":2}]},"b":{}},"type":"object"}`},
		"allOf": {InlineSchema, `{"allOf":[{"properties":{"b":{}},"required":["b"]},{"properties":{"a":{}},"required":["a","b"]}]}`,
			`{"properties":{"b":{},"a":{}},"required":["b","a"],"type":"object"}`},
		"array without items": {FullSchema, `{"properties":{"a":{"type":"array"}}}`, `{"properties":{"a":{"type":"array","items":{}}},"type":"object"}`},
		"array without items on Gemini": {GeminiSchema, `{"properties":{"a":{"type":"array"}}}`,
			`{"properties":{"a":{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"object"}]}}},"type":"object"}`},
		"keywords that Gemini lacks": {GeminiSchema,
			`{"$schema":"x","properties":{"a":{"const":"on","format":"uri"},"b":{"type":"integer","enum":[1,2],"multipleOf":1}},"required":["a","gone"]}`,
			`{"properties":{"a":{"enum":["on"],"type":"string"},"b":{"type":"integer","description":"One of [1,2]."}},"required":["a"],"type":"object"}`},
		"properties named as keywords": {GeminiSchema, `{"properties":{"const":{"type":"string"},"$ref":{"type":"string"}}}`,
			`{"properties":{"const":{"type":"string"},"$ref":{"type":"string"}},"type":"object"}`},
	} {
		t.Run(name, func(t *testing.T) {
			fitted, warnings := (&Tools{Style: c.style}).Fit([]llm.Tool{{Name: "a", Schema: json.RawMessage(c.in)}})
			if len(warnings) > 0 {
				t.Fatal(warnings)
			}
			canned.Want(t, string(fitted[0].Schema), c.want)
		})
	}
}

func TestToolsThatCannotBeConverted(t *testing.T) {
	doubling := `{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{"d15":{}`
	for i := range 15 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		doubling += fmt.Sprintf(`,"d%d":{"anyOf":[%s,%[2]s,%[2]s,%[2]s]}`, i, next)
	}
	for _, c := range []struct{ name, schema, want string }{
		{"a", `{"properties":{"child":{"$ref":"#"}}}`, "recursive"},
		{"a", `{"properties":{"a":{"$ref":"#/$defs/none"}}}`, "does not hold"},
		{"a", `{"type":"string"}`, "not an object"},
		{"a", `{"type":`, "not a JSON object"},
		{"a", doubling + "}}", "too large"},
		{"a", strings.Repeat(`{"items":`, 100) + "{}" + strings.Repeat("}", 100), "too deeply nested"},
		{"a.b", "{}", "its name"},
		{"1a", "{}", "begin with a letter"},
	} {
		fitted, warnings := (&Tools{Style: GeminiSchema}).Fit([]llm.Tool{{Name: c.name, Schema: json.RawMessage(c.schema)}, {Name: "sound"}})
		if len(fitted) != 1 || fitted[0].Name != "sound" || len(warnings) != 1 || !strings.Contains(warnings[0], c.want) {
			t.Errorf("want %q, got %d tools and %q", c.want, len(fitted), warnings)
		}
	}
}
