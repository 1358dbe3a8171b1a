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

// Admit judges a call by its effect alone. Decide has the last word on Ask.
func Admit(mode event.Mode, effect tool.Effect) Verdict {
	switch {
	case effect == tool.Read || effect == tool.Local:
		return Allow
	case effect != tool.External || mode == event.ReadOnly:
		return Refuse
	}
	return Ask
}

// Decide judges one external action of one tool.
func Decide(mode event.Mode, grants []Grant, toolName string, action tool.Action) Verdict {
	covers := func(grant Grant) bool { return grant.Covers(toolName, action.Target) }
	switch {
	case Admit(mode, tool.External) == Refuse:
		return Refuse
	case !action.AlwaysAsk && (mode == event.Auto || slices.ContainsFunc(grants, covers)):
		return Allow
	}
	return Ask
}
