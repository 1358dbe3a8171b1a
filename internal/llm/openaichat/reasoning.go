package openaichat

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

// The places where hosts put reasoning. It goes back where it came from. The
// names are stored in Part.Raw.
const (
	inReasoningContent = "reasoning_content"
	inReasoning        = "reasoning"
	inThinkingPiece    = "thinking"
	inThinkTags        = "think_tags"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// reasoning gathers a reply's reasoning.
type reasoning struct {
	text    strings.Builder
	place   string
	details []*detail
}

// detail is one of OpenRouter's reasoning_details, which streams in pieces.
type detail struct {
	fields map[string]json.RawMessage
	texts  map[string]*strings.Builder
}

// read takes a delta's own fields. Some hosts fill both with the same words.
func (r *reasoning) read(delta gjson.Result, deltas wire.Deltas) {
	for _, place := range []string{inReasoningContent, inReasoning} {
		if text := delta.Get(place).Str; text != "" {
			r.add(place, text, deltas)
			break
		}
	}
	for _, next := range delta.Get("reasoning_details").Array() {
		if next.IsObject() {
			r.addDetail(next)
		}
	}
}

func (r *reasoning) add(place, text string, deltas wire.Deltas) {
	r.place = place
	deltas.Add(&r.text, llm.ReasoningPart, text)
}

func (r *reasoning) addDetail(next gjson.Result) {
	if len(r.details) == 0 || !r.details[len(r.details)-1].continuedBy(next) {
		r.details = append(r.details, &detail{fields: map[string]json.RawMessage{}, texts: map[string]*strings.Builder{}})
	}
	last := r.details[len(r.details)-1]
	for key, value := range next.ForEach {
		switch name := key.Str; {
		case value.Type == gjson.String && (name == "text" || name == "summary"):
			if last.texts[name] == nil {
				last.texts[name] = &strings.Builder{}
			}
			last.texts[name].WriteString(value.Str)
		case value.Type != gjson.Null && value.Raw != `""`:
			last.fields[name] = json.RawMessage(value.Raw)
		}
	}
}

// continuedBy reports whether the next piece belongs to this detail. An
// encrypted one comes whole, and a signature ends a text.
func (d *detail) continuedBy(next gjson.Result) bool {
	return d.fields["data"] == nil && (d.fields["signature"] == nil || next.Get("text").Str == "") &&
		string(d.fields["type"]) == next.Get("type").Raw && gjson.ParseBytes(d.fields["index"]).Int() == next.Get("index").Int()
}

// takeFrom moves reasoning out of the head of a text, where a server that does
// not know the model's template leaves it.
func (r *reasoning) takeFrom(text string) string {
	inside, opened := strings.CutPrefix(strings.TrimLeft(text, " \n"), thinkOpen)
	thought, rest, closed := strings.Cut(inside, thinkClose)
	if !opened || !closed || r.text.Len() > 0 {
		return text
	}
	r.add(inThinkTags, thought, nil)
	return strings.TrimLeft(rest, "\n")
}

func (r *reasoning) parts() []llm.Part {
	if r.text.Len() == 0 && len(r.details) == 0 {
		return nil
	}
	kept := struct {
		Place   string                       `json:"place,omitempty"`
		Details []map[string]json.RawMessage `json:"details,omitempty"`
	}{Place: r.place}
	for _, d := range r.details {
		for name, text := range d.texts {
			d.fields[name] = wire.Raw(text.String())
		}
		kept.Details = append(kept.Details, d.fields)
	}
	return []llm.Part{{Kind: llm.ReasoningPart, Text: r.text.String(), Raw: wire.Raw(kept)}}
}

// returnReasoning adds a reasoning part to a message that has its content.
func returnReasoning(m *message, part llm.Part) {
	if details := gjson.GetBytes(part.Raw, "details"); details.Exists() {
		m.ReasoningDetails = json.RawMessage(details.Raw)
		return
	}
	text, _ := m.Content.(string)
	switch gjson.GetBytes(part.Raw, "place").Str {
	case inReasoningContent:
		m.ReasoningContent = &part.Text
	case inReasoning:
		m.Reasoning = part.Text
	case inThinkTags:
		m.Content = thinkOpen + part.Text + thinkClose + "\n\n" + text
	case inThinkingPiece:
		pieces := []piece{{Type: "thinking", Thinking: []piece{textPiece(part.Text)}}}
		if text != "" {
			pieces = append(pieces, textPiece(text))
		}
		m.Content = pieces
	}
}
