package policy

import (
	"slices"

	"halley/internal/event"
	"halley/internal/tool"
)

// Verdict is what becomes of a call.
type Verdict int

// The verdicts. The zero value is the safe one.
const (
	Refuse Verdict = iota
	Ask
	Allow
)

// Decide judges one effect of one tool under the user's choices for the task.
func Decide(options event.Options, toolName string, effect tool.Effect) Verdict {
	switch {
	case effect == tool.Read || effect == tool.Local:
		return Allow
	case effect != tool.External || options.Mode == event.ReadOnly:
		return Refuse
	case options.Mode == event.Auto || slices.Contains(options.Allow, toolName):
		return Allow
	}
	return Ask
}
