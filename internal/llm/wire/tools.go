package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"halley/internal/llm"
)

const (
	maxToolName = 64
	// maxRemembered bounds the memory of a server that meets ever new tools.
	maxRemembered = 2048
)

// Tools fits tools to one provider. It remembers each schema's conversion,
// since every step of a task sends the same tools.
type Tools struct {
	Style SchemaStyle

	mutex     sync.Mutex
	converted map[string]conversion
}

type conversion struct {
	schema json.RawMessage
	err    error
}

// Fit returns the tools that the provider can take, and a warning for each of
// the others.
func (t *Tools) Fit(tools []llm.Tool) (fitted []llm.Tool, warnings []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, tool := range tools {
		result := t.convert(tool.Schema)
		if err := errors.Join(t.checkName(tool.Name), result.err); err != nil {
			warnings = append(warnings, fmt.Sprintf("The tool %q is not offered to this model: %s.", tool.Name, presentable(err.Error(), "")))
			continue
		}
		tool.Schema = result.schema
		fitted = append(fitted, tool)
	}
	return fitted, warnings
}

func (t *Tools) checkName(name string) error {
	if len(name) > maxToolName || !plainName(name) {
		return fmt.Errorf("its name must be 1 to %d letters, digits, underscores and dashes", maxToolName)
	}
	if t.Style == GeminiSchema && name[0] <= '9' {
		return errors.New("its name must begin with a letter or an underscore")
	}
	return nil
}

func (t *Tools) convert(schema json.RawMessage) conversion {
	result, known := t.converted[string(schema)]
	if known {
		return result
	}
	if t.converted == nil || len(t.converted) >= maxRemembered {
		t.converted = map[string]conversion{}
	}
	result.schema, result.err = convertSchema(schema, t.Style)
	t.converted[string(schema)] = result
	return result
}
