package anthropic

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
)

// generation is a Claude model's version times 100: 406 for Opus 4.6.
type generation int

const (
	// notClaude is another maker's model on a compatible host.
	notClaude generation = 0
	// adaptive models choose how much to think, and later ones take no budget.
	adaptive generation = 406
	// alwaysThinking models think unasked, and some refuse a forced call.
	alwaysThinking generation = 500
	// bound models refuse a thinking block once anything before it has changed.
	bound generation = 501
)

const (
	leastBudget = 1024
	mostBudget  = 16000
)

// A minor version has one or two digits, which tells it from a date.
var versionPattern = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d+)(?:[-.](\d\d?)\b)?`)

func generationOf(id string) generation {
	match := versionPattern.FindStringSubmatch(id)
	switch {
	case match != nil:
		major, _ := strconv.Atoi(match[1])
		minor, _ := strconv.Atoi(match[2])
		return generation(major*100 + minor)
	case strings.Contains(id, "claude"):
		return adaptive
	}
	return notClaude
}

type thinking struct {
	Type    string   `json:"type"`
	Budget  int      `json:"budget_tokens,omitempty"`
	Display string   `json:"display,omitempty"`
	Binding *binding `json:"block_binding,omitempty"`
}

type binding struct {
	OnMismatch string `json:"prefix_mismatch_behavior"`
}

// thinkingFor returns nil where the request cannot have thinking.
func thinkingFor(request llm.Request, model generation) *thinking {
	switch {
	case model >= bound:
		// Compaction and the pruning of images change what comes before a block.
		return &thinking{Type: "adaptive", Display: "summarized", Binding: &binding{OnMismatch: "drop_block"}}
	case model < alwaysThinking && (!request.Model.Reasoning || request.ToolChoice == llm.MustCall):
		return nil
	case model >= adaptive:
		return &thinking{Type: "adaptive", Display: "summarized"}
	case request.MaxOutput < 2*leastBudget || loopBeganWithoutThinking(request.Messages):
		return nil
	}
	return &thinking{Type: "enabled", Budget: min(request.MaxOutput/2, mostBudget)}
}

// loopBeganWithoutThinking reports whether the calls in progress were begun by
// another model, or cut short by compaction. Thinking on a budget cannot be
// turned on in the middle of those.
func loopBeganWithoutThinking(messages []llm.Message) bool {
	without := false
	for _, message := range slices.Backward(messages) {
		if message.Role == llm.Assistant {
			without = len(message.Parts) == 0 || !isThinking(message.Parts[0])
		} else if len(message.Parts) == 0 || message.Parts[0].Kind != llm.ResultPart {
			break
		}
	}
	return without
}

func isThinking(part llm.Part) bool {
	return part.Kind == llm.ReasoningPart || gjson.GetBytes(part.Raw, "type").Str == "redacted_thinking"
}
