package gemini

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

const maxCallID = 64

type body struct {
	Generation generation  `json:"generationConfig"`
	Tools      []toolGroup `json:"tools,omitempty"`
	ToolConfig toolConfig  `json:"toolConfig,omitzero"`
	System     *content    `json:"systemInstruction,omitempty"`
	Contents   []content   `json:"contents"`
}

type generation struct {
	MaxOutput int             `json:"maxOutputTokens,omitempty"`
	Thinking  map[string]bool `json:"thinkingConfig,omitempty"`
}

type toolGroup struct {
	Declarations []declaration `json:"functionDeclarations"`
}

type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parametersJsonSchema"`
}

type toolConfig struct {
	Calling struct {
		Mode string `json:"mode"`
	} `json:"functionCallingConfig"`
}

type content struct {
	Role string `json:"role,omitempty"`
	// Parts holds parts, and the raw JSON of opaque ones.
	Parts []any `json:"parts"`
}

type part struct {
	Text      string    `json:"text,omitempty"`
	Thought   bool      `json:"thought,omitempty"`
	Data      *blob     `json:"inlineData,omitempty"`
	Call      *call     `json:"functionCall,omitempty"`
	Response  *response `json:"functionResponse,omitempty"`
	Signature string    `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MediaType string `json:"mimeType"`
	Data      []byte `json:"data"`
}

type call struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"args"`
}

type response struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Response map[string]string `json:"response"`
	Parts    []part            `json:"parts,omitempty"`
}

func newBody(request llm.Request) body {
	b := body{Generation: generation{MaxOutput: request.MaxOutput}}
	if request.Model.Reasoning {
		b.Generation.Thinking = map[string]bool{"includeThoughts": true}
	}
	if len(request.Tools) > 0 {
		b.Tools = make([]toolGroup, 1)
		for _, offered := range request.Tools {
			b.Tools[0].Declarations = append(b.Tools[0].Declarations, declaration(offered))
		}
		b.ToolConfig.Calling.Mode = map[llm.ToolChoice]string{llm.MustCall: "ANY", llm.NoCall: "NONE"}[request.ToolChoice]
	}
	if !wire.Blank(request.System) {
		b.System = &content{Parts: []any{part{Text: request.System}}}
	}
	for _, turn := range request.Messages {
		if turn.Role == llm.Assistant {
			b.Contents = append(b.Contents, modelContent(turn.Parts))
		} else {
			b.Contents = append(b.Contents, userContents(turn.Parts, takesImagesInResults(request.Model.ID))...)
		}
	}
	return b
}

// takesImagesInResults is true from Gemini 3 on.
func takesImagesInResults(model string) bool {
	var major int
	_, err := fmt.Sscanf(model, "gemini-%d", &major)
	return err == nil && major >= 3
}

func modelContent(parts []llm.Part) content {
	turn := content{Role: "model"}
	firstCall := slices.IndexFunc(parts, func(p llm.Part) bool { return p.Kind == llm.CallPart })
	for i, p := range parts {
		signature := gjson.GetBytes(p.Raw, "thoughtSignature").Str
		switch {
		case p.Kind == llm.CallPart:
			// Gemini signs only the first of a turn's calls.
			if signature == "" && i == firstCall {
				signature = wire.PlaceholderSignature
			}
			turn.Parts = append(turn.Parts, part{Signature: signature, Call: &call{
				ID: wire.PlainID(p.Call.ID, maxCallID), Name: p.Call.Name, Arguments: json.RawMessage(wire.Arguments(p.Call.Arguments)),
			}})
		case p.Kind == llm.OpaquePart && len(p.Raw) > 0:
			turn.Parts = append(turn.Parts, p.Raw)
		// An unsigned thought is a summary for people, of no use to the model.
		case p.Text != "" && (p.Kind == llm.TextPart || signature != ""):
			turn.Parts = append(turn.Parts, part{Text: p.Text, Thought: p.Kind == llm.ReasoningPart, Signature: signature})
		}
	}
	if firstCall < 0 && wire.Blank(llm.TextOf(parts)) {
		turn.Parts = append(turn.Parts, part{Text: wire.Nothing})
	}
	return turn
}

// userContents gives results a turn of their own: mixed with other parts, they
// are refused or answered with silence.
func userContents(parts []llm.Part, imagesInResults bool) []content {
	var results, rest []any
	for _, p := range parts {
		switch {
		case p.Kind == llm.ResultPart:
			answer := responseOf(p.Result)
			if !imagesInResults && len(answer.Parts) > 0 {
				rest = append(rest, part{Text: wire.ImagesLabel(answer.Name, answer.ID)})
				for _, image := range answer.Parts {
					rest = append(rest, image)
				}
				answer.Parts = nil
			}
			results = append(results, part{Response: answer})
		case p.Kind == llm.ImagePart:
			rest = append(rest, part{Data: (*blob)(p.Image)})
		case p.Kind == llm.TextPart && !wire.Blank(p.Text):
			rest = append(rest, part{Text: p.Text})
		}
	}
	if len(results) == 0 && len(rest) == 0 {
		rest = []any{part{Text: wire.Nothing}}
	}
	return slices.DeleteFunc([]content{{Role: "user", Parts: results}, {Role: "user", Parts: rest}},
		func(turn content) bool { return len(turn.Parts) == 0 })
}

func responseOf(result *llm.Result) *response {
	key := "output"
	if result.IsError {
		key = "error"
	}
	answer := &response{ID: wire.PlainID(result.CallID, maxCallID), Name: result.Name, Response: map[string]string{key: result.Text}}
	for _, image := range result.Images {
		answer.Parts = append(answer.Parts, part{Data: (*blob)(&image)})
	}
	return answer
}
