package agent

import (
	"slices"
	"strings"

	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/tool"
)

// smallSteps is the step limit of a small model, which seldom recovers once it
// has lost its way.
const smallSteps = 25

// smallToolNames are the few tools that a small model can tell apart.
var smallToolNames = []string{"bash", "read", "write"}

func smallTools(tools []tool.Tool) []llm.Tool {
	var shown []llm.Tool
	for _, t := range tools {
		if slices.Contains(smallToolNames, t.Name) {
			description, _, _ := strings.Cut(t.Description, "\n\n")
			shown = append(shown, llm.Tool{Name: t.Name, Description: description, Schema: t.Schema()})
		}
	}
	return shown
}

// fitSmall makes a small model look at the user's files before it answers,
// since it would otherwise make up what they hold.
func fitSmall(request *llm.Request, talk history.Conversation) {
	if talk.Steps == 0 && talk.UnreadFiles() {
		request.ToolChoice = llm.MustCall
	}
}
