package anthropic

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

const maxCallID = 64

type body struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
	// Cache has the server mark the last block, so that no mark moves in the
	// messages from one request to the next.
	Cache      *kind     `json:"cache_control"`
	Thinking   *thinking `json:"thinking,omitempty"`
	Tools      []tool    `json:"tools,omitempty"`
	ToolChoice *kind     `json:"tool_choice,omitempty"`
	System     []block   `json:"system,omitempty"`
	Messages   []message `json:"messages"`
}

type kind struct {
	Type string `json:"type"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

type message struct {
	Role llm.Role `json:"role"`
	// Content holds blocks, and the raw JSON of opaque ones.
	Content []any `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature *string         `json:"signature,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   []block         `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Source    *source         `json:"source,omitempty"`
	Cache     *kind           `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func newBody(request llm.Request) body {
	model, cache := generationOf(request.Model.ID), &kind{"ephemeral"}
	b := body{Model: request.Model.ID, MaxTokens: request.MaxOutput, Stream: true, Cache: cache, Thinking: thinkingFor(request, model)}
	for _, offered := range request.Tools {
		b.Tools = append(b.Tools, tool(offered))
	}
	switch {
	case len(b.Tools) == 0:
	case request.ToolChoice == llm.NoCall:
		b.ToolChoice = &kind{"none"}
	case request.ToolChoice == llm.MustCall && b.Thinking == nil:
		b.ToolChoice = &kind{"any"}
	}
	if !wire.Blank(request.System) {
		// This mark lets other agents and tasks share the tools and system text.
		b.System = []block{{Type: "text", Text: request.System, Cache: cache}}
	}
	for _, turn := range request.Messages {
		b.Messages = append(b.Messages, message{Role: turn.Role, Content: contentOf(turn.Parts, model)})
	}
	return b
}

func contentOf(parts []llm.Part, model generation) []any {
	var content []any
	// A turn may neither be empty nor end with thinking.
	unfinished := true
	for _, part := range parts {
		if next := blockOf(part, model); next != nil {
			content, unfinished = append(content, next), isThinking(part)
		}
	}
	if unfinished {
		content = append(content, textBlock(wire.Nothing))
	}
	return content
}

// blockOf returns nil for a part that would be refused.
func blockOf(part llm.Part, model generation) any {
	switch part.Kind {
	case llm.TextPart:
		if !wire.Blank(part.Text) {
			return textBlock(part.Text)
		}
	case llm.ReasoningPart:
		// Claude's thinking lacks a signature only if it was cut off.
		if signature := gjson.GetBytes(part.Raw, "signature").Str; signature != "" || model == notClaude {
			return block{Type: "thinking", Thinking: &part.Text, Signature: &signature}
		}
	case llm.OpaquePart:
		if len(part.Raw) > 0 {
			return part.Raw
		}
	case llm.ImagePart:
		return imageBlock(*part.Image)
	case llm.CallPart:
		return block{Type: "tool_use", ID: wire.PlainID(part.Call.ID, maxCallID), Name: part.Call.Name, Input: json.RawMessage(wire.Arguments(part.Call.Arguments))}
	case llm.ResultPart:
		return resultBlock(part.Result)
	}
	return nil
}

func resultBlock(result *llm.Result) block {
	b := block{
		Type:      "tool_result",
		ToolUseID: wire.PlainID(result.CallID, maxCallID),
		Content:   []block{textBlock(wire.ResultText(result))},
		// A result that is marked as an error may hold only text.
		IsError: result.IsError && len(result.Images) == 0,
	}
	if b.IsError && !wire.Blank(result.Text) {
		b.Content[0].Text = result.Text
	}
	for _, image := range result.Images {
		b.Content = append(b.Content, imageBlock(image))
	}
	return b
}

func textBlock(text string) block { return block{Type: "text", Text: text} }

func imageBlock(image llm.Image) block {
	return block{Type: "image", Source: &source{Type: "base64", MediaType: image.MediaType, Data: image.Data}}
}
