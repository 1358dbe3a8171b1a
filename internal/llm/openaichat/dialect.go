package openaichat

import (
	"strings"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

const (
	maxCallID     = 40
	mistralCallID = 9
)

// dialect is how a host and its model depart from the common fields. The zero
// value suits an unknown host.
type dialect struct {
	schemas wire.SchemaStyle
	// completionTokens names the output limit max_completion_tokens.
	completionTokens bool
	// usageUnasked hosts report usage anyway, and refuse stream_options.
	usageUnasked bool
	// cacheKey and cacheHeader route a request to the machine with its prefix.
	cacheKey    bool
	cacheHeader string
	// cacheControl models cache only when asked.
	cacheControl bool
	// askReasoning models reason only when asked.
	askReasoning bool
	// callsNeedReasoning hosts refuse a turn of calls without reasoning_content.
	callsNeedReasoning bool
	// callsNeedSignature hosts refuse a turn of calls without Gemini's signature.
	callsNeedSignature bool
	neverForce         bool
	// mistralTurns wants ids of nine letters and digits, and a turn of the
	// assistant between results and the user's next words.
	mistralTurns bool
	// ownIDs models write the tool's name into a call's id, and lose their way
	// when it comes back changed.
	ownIDs bool
}

func dialectOf(name string, model llm.Model) dialect {
	id := strings.ToLower(model.ID)
	d := dialect{ownIDs: strings.Contains(id, "kimi")}
	switch name {
	case "openai":
		d.completionTokens, d.cacheKey = true, true
	case "openrouter":
		d.askReasoning, d.cacheControl = model.Reasoning, strings.Contains(id, "anthropic/")
	case "deepseek":
		d.callsNeedReasoning, d.neverForce = true, model.Reasoning
	case "mistral":
		d.usageUnasked, d.mistralTurns = true, true
	case "groq":
		d.completionTokens = true
	case "xai":
		d.completionTokens, d.cacheHeader = true, "X-Grok-Conv-Id"
	case "ollama", "llamacpp", "vllm":
		// A chat template shows the model a reference without what it refers to.
		d.schemas = wire.InlineSchema
		// Mistral, Ministral, Devstral and the like bring the rules in their templates.
		d.mistralTurns = strings.Contains(id, "stral") || strings.Contains(id, "xtral")
	default:
		d.callsNeedSignature = strings.HasPrefix(strings.TrimPrefix(id, "models/"), "gemini-")
	}
	if strings.Contains(id, "gemini-") {
		d.schemas = wire.GeminiSchema
	}
	return d
}

func (d dialect) callID(id string) string {
	switch {
	case d.mistralTurns:
		if len(id) == mistralCallID && wire.PlainID(id, mistralCallID) == id && !strings.ContainsAny(id, "_-") {
			return id
		}
		return wire.Digest(id, mistralCallID)
	case d.ownIDs:
		return id
	}
	return wire.PlainID(id, maxCallID)
}
