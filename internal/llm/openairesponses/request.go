package openairesponses

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

const (
	maxCallID   = 64
	leastOutput = 16
)

type body struct {
	Model        string         `json:"model"`
	Stream       bool           `json:"stream"`
	Store        bool           `json:"store"`
	Include      []string       `json:"include,omitempty"`
	MaxOutput    int            `json:"max_output_tokens,omitempty"`
	CacheKey     string         `json:"prompt_cache_key,omitempty"`
	Tools        []tool         `json:"tools,omitempty"`
	ToolChoice   llm.ToolChoice `json:"tool_choice,omitempty"`
	Instructions string         `json:"instructions,omitempty"`
	// Input holds items, and the raw JSON of those that go back as they came.
	Input []any `json:"input"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parameters"`
	// Strict is on unless it is sent, and would make every argument required.
	Strict bool `json:"strict"`
}

type item struct {
	Type   string   `json:"type"`
	ID     string   `json:"id,omitempty"`
	Role   llm.Role `json:"role,omitempty"`
	Status string   `json:"status,omitempty"`
	Phase  string   `json:"phase,omitempty"`
	// Content and Output are each a string or a list of pieces.
	Content   any    `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"`
}

type piece struct {
	Type        string `json:"type"`
	Text        string `json:"text,omitempty"`
	Annotations []any  `json:"annotations,omitzero"`
	ImageURL    string `json:"image_url,omitempty"`
	Detail      string `json:"detail,omitempty"`
}

func newBody(request llm.Request) body {
	b := body{Model: request.Model.ID, Stream: true, CacheKey: wire.CacheKey(request.CacheKey), Instructions: request.System}
	if request.MaxOutput > 0 {
		b.MaxOutput = max(request.MaxOutput, leastOutput)
	}
	if request.Model.Reasoning {
		b.Include = []string{"reasoning.encrypted_content"}
	}
	for _, offered := range request.Tools {
		b.Tools = append(b.Tools, tool{Type: "function", Name: offered.Name, Description: offered.Description, Schema: offered.Schema})
		b.ToolChoice = request.ToolChoice
	}
	for _, turn := range request.Messages {
		if turn.Role == llm.Assistant {
			b.Input = append(b.Input, assistantItems(turn.Parts)...)
		} else {
			b.Input = append(b.Input, userItems(turn.Parts)...)
		}
	}
	return b
}

// assistantItems keeps to two rules of the server: reasoning needs the item
// that followed it, and an item with an id needs the reasoning before it.
func assistantItems(parts []llm.Part) []any {
	var items, waiting []any
	withIDs := false
	for _, part := range wire.JoinTexts(parts) {
		kept := gjson.ParseBytes(part.Raw)
		id := ""
		if withIDs {
			id = kept.Get("id").Str
		}
		var next any
		switch {
		case part.Kind == llm.ReasoningPart:
			// The server keeps nothing, so an id alone would not be found.
			if withIDs = kept.Get("encrypted_content").Str != "" || kept.Get("content.#").Int() > 0; withIDs {
				waiting = append(waiting, part.Raw)
			}
		case part.Kind == llm.OpaquePart && kept.IsObject():
			next = part.Raw
		case part.Kind == llm.TextPart && !wire.Blank(part.Text):
			next = assistantMessage(part.Text, id, kept.Get("phase").Str)
		case part.Kind == llm.CallPart:
			next = item{
				Type: "function_call", ID: id, CallID: wire.PlainID(part.Call.ID, maxCallID),
				Name: part.Call.Name, Arguments: wire.Arguments(part.Call.Arguments),
			}
		}
		if next != nil {
			items, waiting = append(append(items, waiting...), next), nil
		}
	}
	return items
}

func assistantMessage(text, id, phase string) item {
	message := item{Type: "message", Role: llm.Assistant, Phase: phase, Content: text}
	if id != "" {
		message.ID, message.Status = id, "completed"
		message.Content = []piece{{Type: "output_text", Text: text, Annotations: []any{}}}
	}
	return message
}

func userItems(parts []llm.Part) []any {
	var items []any
	var pieces []piece
	for _, part := range parts {
		switch {
		case part.Kind == llm.ResultPart:
			items = append(items, item{Type: "function_call_output", CallID: wire.PlainID(part.Result.CallID, maxCallID), Output: outputOf(part.Result)})
		case part.Kind == llm.ImagePart:
			pieces = append(pieces, imagePiece(*part.Image))
		case part.Kind == llm.TextPart && !wire.Blank(part.Text):
			pieces = append(pieces, textPiece(part.Text))
		}
	}
	if len(items) == 0 && len(pieces) == 0 {
		pieces = []piece{textPiece(wire.Nothing)}
	}
	if len(pieces) > 0 {
		items = append(items, item{Type: "message", Role: llm.User, Content: pieces})
	}
	return items
}

func outputOf(result *llm.Result) any {
	if len(result.Images) == 0 {
		return wire.ResultText(result)
	}
	pieces := []piece{textPiece(wire.ResultText(result))}
	for _, image := range result.Images {
		pieces = append(pieces, imagePiece(image))
	}
	return pieces
}

func textPiece(text string) piece { return piece{Type: "input_text", Text: text} }

func imagePiece(image llm.Image) piece {
	return piece{Type: "input_image", ImageURL: wire.DataURL(image), Detail: "auto"}
}
