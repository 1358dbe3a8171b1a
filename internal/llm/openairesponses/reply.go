package openairesponses

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

type reader struct {
	deltas wire.Deltas
	// items and text stand in for the output that some hosts leave out of the
	// last event.
	items    []gjson.Result
	text     strings.Builder
	response gjson.Result
	status   string
}

func (r *reader) Event(_ string, data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	event, err := wire.Parse(data)
	if err != nil {
		return false, err
	}
	switch kind := strings.TrimPrefix(event.Get("type").Str, "response."); kind {
	case "output_text.delta", "refusal.delta":
		r.deltas.Add(&r.text, llm.TextPart, event.Get("delta").Str)
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		r.deltas.Send(llm.ReasoningPart, event.Get("delta").Str)
	case "function_call_arguments.delta":
		r.deltas.Send(llm.CallPart, event.Get("delta").Str)
	case "output_item.done":
		r.items = append(r.items, event.Get("item"))
	case "completed", "incomplete", "failed":
		r.response, r.status = event.Get("response"), kind
		return true, nil
	}
	return false, nil
}

func (r *reader) Whole(body []byte) (err error) {
	if r.response, err = wire.Parse(body); err != nil {
		return err
	}
	if !r.response.Get("output").IsArray() {
		return wire.NotAReply(llm.OpenAIResponses)
	}
	r.status = r.response.Get("status").Str
	parts, _ := r.parts()
	r.deltas.SendParts(parts)
	return nil
}

func (r *reader) Reply() (llm.Reply, error) {
	parts, refused := r.parts()
	count := func(path string) int { return int(r.response.Get("usage." + path).Int()) }
	reply := llm.Reply{Parts: parts, Stop: llm.Finished, Usage: wire.InclusiveUsage(count("input_tokens"),
		count("input_tokens_details.cached_tokens"), count("input_tokens_details.cache_write_tokens"), count("output_tokens"))}
	switch {
	case r.response.Get("error").IsObject():
		return llm.Reply{}, wire.Reported([]byte(r.response.Get("error").Raw))
	case r.status != "completed" && r.status != "incomplete":
		return llm.Reply{}, wire.EndedEarly()
	case refused, r.response.Get("incomplete_details.reason").Str == "content_filter":
		reply.Stop = llm.Refused
	case r.status == "incomplete", r.response.Get("status").Str == "incomplete":
		reply.Stop = llm.CutOff
	}
	return reply, nil
}

func (r *reader) parts() (parts []llm.Part, refused bool) {
	items := r.response.Get("output").Array()
	if len(items) < len(r.items) {
		items = r.items
	}
	for _, item := range items {
		if part := partOf(item); item.IsObject() && (part.Kind != llm.TextPart || part.Text != "") {
			parts = append(parts, part)
		}
		refused = refused || item.Get(`content.#(type=="refusal")`).Exists()
	}
	if len(items) == 0 && r.text.Len() > 0 {
		parts = []llm.Part{llm.Text(r.text.String())}
	}
	return parts, refused
}

func partOf(item gjson.Result) llm.Part {
	switch item.Get("type").Str {
	case "message":
		var text strings.Builder
		for _, piece := range item.Get("content").Array() {
			text.WriteString(piece.Get("text").Str + piece.Get("refusal").Str)
		}
		return llm.Part{Kind: llm.TextPart, Text: text.String(), Raw: only(item, "id", "phase")}
	case "function_call":
		part := wire.CallPart(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").String())
		part.Raw = only(item, "id")
		return part
	case "reasoning":
		var paragraphs []string
		for _, text := range append(item.Get("summary.#.text").Array(), item.Get("content.#.text").Array()...) {
			paragraphs = append(paragraphs, text.Str)
		}
		// Its status is left out, which OpenAI sends but does not take back.
		return llm.Part{
			Kind: llm.ReasoningPart, Text: strings.Join(paragraphs, "\n\n"),
			Raw: only(item, "type", "id", "summary", "content", "encrypted_content"),
		}
	}
	return llm.Part{Kind: llm.OpaquePart, Raw: json.RawMessage(item.Raw)}
}

// only returns those of an item's fields that are named and not null.
func only(item gjson.Result, names ...string) json.RawMessage {
	fields := map[string]json.RawMessage{}
	for _, name := range names {
		if value := item.Get(name); value.Type != gjson.Null {
			fields[name] = json.RawMessage(value.Raw)
		}
	}
	return wire.Raw(fields)
}
