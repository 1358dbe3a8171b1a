package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	validator "github.com/google/jsonschema-go/jsonschema"
	"github.com/invopop/jsonschema"
)

// argumentSchema is the schema of a tool's arguments, as text for the model
// and compiled for checking.
type argumentSchema struct {
	text     json.RawMessage
	compiled *validator.Resolved
}

// schemaOf panics on a struct whose tags make no schema, which is a fault of
// the program that the first use of the tool shows.
func schemaOf[A any]() argumentSchema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true}
	reflected := reflector.ReflectFromType(reflect.TypeFor[A]())
	reflected.Version = ""
	text, err := json.Marshal(reflected)
	if err != nil {
		panic(err)
	}
	compiled, err := CompileSchema(text)
	if err != nil {
		panic(err)
	}
	return argumentSchema{text: text, compiled: compiled}
}

// CompileSchema prepares a JSON Schema for checking values. It follows no
// reference to another document.
func CompileSchema(text json.RawMessage) (*validator.Resolved, error) {
	var schema validator.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

func (s argumentSchema) decode(arguments string, into any) error {
	var value any
	if err := json.Unmarshal([]byte(arguments), &value); err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		return errors.New("the arguments must be a JSON object")
	}
	// Many models write null for an optional argument that they do not use.
	maps.DeleteFunc(fields, func(_ string, field any) bool { return field == nil })
	if err := s.compiled.Validate(fields); err != nil {
		return fmt.Errorf("the arguments do not fit the tool's schema: %s", strings.TrimPrefix(err.Error(), "validating root: "))
	}
	if err := json.Unmarshal([]byte(arguments), into); err != nil {
		return fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
	}
	return nil
}
