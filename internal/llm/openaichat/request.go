package openaichat

import (
	"encoding/json"
	"slices"
	"strings"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

// acknowledgement is the assistant's turn that Mistral needs after results.
const acknowledgement = "OK."

type body struct {
	Model               string            `json:"model"`
	Stream              bool              `json:"stream"`
	StreamOptions       map[string]bool   `json:"stream_options,omitempty"`
	MaxTokens           int               `json:"max_tokens,omitempty"`
	MaxCompletionTokens int               `json:"max_completion_tokens,omitempty"`
	CacheKey            string            `json:"prompt_cache_key,omitempty"`
	CacheControl        map[string]string `json:"cache_control,omitempty"`
	Reasoning           map[string]bool   `json:"reasoning,omitempty"`
	Tools               []tool            `json:"tools,omitempty"`
	ToolChoice          llm.ToolChoice    `json:"tool_choice,omitempty"`
	ParallelCalls       *bool             `json:"parallel_tool_calls,omitempty"`
	TemplateArguments   map[string]bool   `json:"chat_template_kwargs,omitempty"`
	Messages            []message         `json:"messages"`
}

type tool struct {
	Type     string      `json:"type"`
	Function declaration `json:"function"`
}

type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"parameters"`
}

type message struct {
	Role string `json:"role"`
	// Content is a string, a list of pieces, or nil beside calls.
	Content          any             `json:"content"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	Calls            []call          `json:"tool_calls,omitempty"`
	CallID           string          `json:"tool_call_id,omitempty"`
}

type piece struct {
	Type     string            `json:"type"`
	Text     string            `json:"text,omitempty"`
	Image    map[string]string `json:"image_url,omitempty"`
	Thinking []piece           `json:"thinking,omitempty"`
}

type call struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
	// Extra is where Google's compatible endpoint keeps a signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func newBody(request llm.Request, d dialect) body {
	b := body{Model: request.Model.ID, Stream: true}
	if !d.usageUnasked {
		b.StreamOptions = map[string]bool{"include_usage": true}
	}
	if d.completionTokens {
		b.MaxCompletionTokens = request.MaxOutput
	} else {
		b.MaxTokens = request.MaxOutput
	}
	if d.cacheKey {
		b.CacheKey = wire.CacheKey(request.CacheKey)
	}
	if d.cacheControl {
		b.CacheControl = map[string]string{"type": "ephemeral"}
	}
	forced := request.ToolChoice == llm.MustCall
	if d.askReasoning && !forced {
		b.Reasoning = map[string]bool{"enabled": true}
	}
	for _, offered := range request.Tools {
		b.Tools = append(b.Tools, tool{Type: "function", Function: declaration(offered)})
	}
	if len(b.Tools) > 0 && (!forced || !d.neverForce) {
		b.ToolChoice = request.ToolChoice
	}
	// A small model gets one call to a reply, and its chat template is told when a
	// call is required, so that it can open one: llama-server's grammar alone
	// allows any amount of text before the call.
	if len(b.Tools) > 0 && request.Model.Small && request.Model.Local {
		b.ParallelCalls, b.TemplateArguments = new(false), map[string]bool{"must_call": forced}
	}
	if !wire.Blank(request.System) {
		b.Messages = []message{{Role: "system", Content: request.System}}
	}
	for _, turn := range request.Messages {
		if turn.Role == llm.Assistant {
			b.Messages = append(b.Messages, assistantMessage(turn.Parts, d))
		} else {
			b.Messages = append(b.Messages, userMessages(turn.Parts, d)...)
		}
	}
	return b
}

func assistantMessage(parts []llm.Part, d dialect) message {
	m := message{Role: "assistant"}
	for _, part := range parts {
		if part.Kind == llm.CallPart {
			m.Calls = append(m.Calls, call{
				ID: d.callID(part.Call.ID), Type: "function", Extra: part.Raw,
				Function: function{Name: part.Call.Name, Arguments: wire.Arguments(part.Call.Arguments)},
			})
		}
	}
	if text := llm.TextOf(parts); !wire.Blank(text) {
		m.Content = text
	} else if len(m.Calls) == 0 {
		m.Content = wire.Nothing
	}
	for _, part := range parts {
		if part.Kind == llm.ReasoningPart {
			returnReasoning(&m, part)
		}
	}
	if len(m.Calls) > 0 && d.callsNeedReasoning && m.ReasoningContent == nil {
		m.ReasoningContent = new("")
	}
	if len(m.Calls) > 0 && d.callsNeedSignature && len(m.Calls[0].Extra) == 0 {
		m.Calls[0].Extra = wire.Raw(map[string]map[string]string{"google": {"thought_signature": wire.PlaceholderSignature}})
	}
	return m
}

// userMessages gives each result its own message. Those hold only text, so the
// results' images follow them, with whatever the user says.
func userMessages(parts []llm.Part, d dialect) []message {
	var messages []message
	var pieces []piece
	for _, part := range parts {
		switch {
		case part.Kind == llm.ResultPart:
			id := d.callID(part.Result.CallID)
			messages = append(messages, message{Role: "tool", CallID: id, Content: wire.ResultText(part.Result)})
			if len(part.Result.Images) > 0 {
				pieces = append(pieces, textPiece(wire.ImagesLabel(part.Result.Name, id)))
			}
			for _, image := range part.Result.Images {
				pieces = append(pieces, imagePiece(image))
			}
		case part.Kind == llm.ImagePart:
			pieces = append(pieces, imagePiece(*part.Image))
		case part.Kind == llm.TextPart && !wire.Blank(part.Text):
			pieces = append(pieces, textPiece(part.Text))
		}
	}
	if len(messages) > 0 && len(pieces) == 0 {
		return messages
	}
	if len(messages) > 0 && d.mistralTurns {
		messages = append(messages, message{Role: "assistant", Content: acknowledgement})
	}
	return append(messages, message{Role: "user", Content: contentOf(pieces)})
}

// contentOf prefers a string, which is all that some hosts take.
func contentOf(pieces []piece) any {
	if len(pieces) == 0 {
		return wire.Nothing
	}
	if slices.ContainsFunc(pieces, func(p piece) bool { return p.Image != nil }) {
		return pieces
	}
	texts := make([]string, len(pieces))
	for i, p := range pieces {
		texts[i] = p.Text
	}
	return strings.Join(texts, "\n\n")
}

func textPiece(text string) piece { return piece{Type: "text", Text: text} }

func imagePiece(image llm.Image) piece {
	return piece{Type: "image_url", Image: map[string]string{"url": wire.DataURL(image)}}
}
