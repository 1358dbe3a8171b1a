package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

type reader struct {
	deltas  wire.Deltas
	blocks  []*draft
	byPlace map[int64]*draft
	usage   llm.Usage
	stop    string
	ended   bool
}

// draft is a block as it began, and what its deltas have added.
type draft struct {
	start                  gjson.Result
	text, input, signature strings.Builder
}

func (r *reader) Event(_ string, data []byte) (bool, error) {
	event, err := wire.Parse(data)
	if err != nil {
		return false, err
	}
	switch event.Get("type").Str {
	case "message_start":
		if len(r.blocks) > 0 {
			return false, wire.Fail(llm.Transient, "the reply began again in the middle")
		}
		r.count(event.Get("message.usage"))
	case "content_block_start":
		r.begin(event.Get("index").Int(), event.Get("content_block"))
	case "content_block_delta":
		return false, r.extend(r.byPlace[event.Get("index").Int()], event.Get("delta"))
	case "message_delta":
		if stop := event.Get("delta.stop_reason").Str; stop != "" {
			r.stop = stop
		}
		r.count(event.Get("usage"))
	case "message_stop":
		r.ended = true
	}
	return r.ended, nil
}

func (r *reader) Whole(body []byte) error {
	message, err := wire.Parse(body)
	if err != nil {
		return err
	}
	if !message.Get("content").IsArray() {
		return wire.NotAReply(llm.Anthropic)
	}
	for place, start := range message.Get("content").Array() {
		r.begin(int64(place), start)
	}
	r.count(message.Get("usage"))
	r.stop, r.ended = message.Get("stop_reason").Str, true
	return nil
}

func (r *reader) begin(place int64, start gjson.Result) {
	if r.byPlace == nil {
		r.byPlace = map[int64]*draft{}
	}
	r.byPlace[place] = &draft{start: start}
	r.blocks = append(r.blocks, r.byPlace[place])
	r.deltas.Send(llm.TextPart, start.Get("text").Str)
	r.deltas.Send(llm.ReasoningPart, start.Get("thinking").Str)
}

func (r *reader) extend(block *draft, delta gjson.Result) error {
	if block == nil {
		return wire.Fail(llm.Transient, "the reply continues a block that it never began")
	}
	switch delta.Get("type").Str {
	case "text_delta":
		r.deltas.Add(&block.text, llm.TextPart, delta.Get("text").Str)
	case "thinking_delta":
		r.deltas.Add(&block.text, llm.ReasoningPart, delta.Get("thinking").Str)
	case "input_json_delta":
		r.deltas.Add(&block.input, llm.CallPart, delta.Get("partial_json").Str)
	case "signature_delta":
		block.signature.WriteString(delta.Get("signature").Str)
	case "compaction_delta":
		block.text.WriteString(delta.Get("content").Str)
	}
	return nil
}

// count takes running totals, of which an event may give only some. If the
// server ran the model several times, the totals are only the last run's, and
// every run is billed.
func (r *reader) count(usage gjson.Result) {
	runs := usage.Get("iterations").Array()
	if len(runs) == 0 {
		runs = []gjson.Result{usage}
	}
	for name, bucket := range map[string]*int{
		"input_tokens": &r.usage.Input, "cache_read_input_tokens": &r.usage.CacheRead,
		"cache_creation_input_tokens": &r.usage.CacheWrite, "output_tokens": &r.usage.Output,
	} {
		total := 0
		for _, run := range runs {
			total += int(run.Get(name).Int())
		}
		// Gateways fill the counts that they leave out with zeros.
		if total > 0 {
			*bucket = total
		}
	}
}

func (r *reader) Reply() (llm.Reply, error) {
	reply := llm.Reply{Stop: llm.Finished}
	switch {
	case !r.ended || r.stop == "":
		return llm.Reply{}, wire.EndedEarly()
	case r.stop == "schema_enforcement_failed":
		return llm.Reply{}, wire.Fail(llm.BadCall, "the model's call did not match the tool's schema")
	case r.stop == "max_tokens", r.stop == "model_context_window_exceeded", r.stop == "pause_turn":
		reply.Stop = llm.CutOff
	case r.stop == "refusal":
		reply.Stop = llm.Refused
	}
	if r.usage != (llm.Usage{}) {
		reply.Usage = &r.usage
	}
	for _, block := range r.blocks {
		if part := block.part(); part.Kind != llm.TextPart || part.Text != "" {
			reply.Parts = append(reply.Parts, part)
		}
	}
	return reply, nil
}

func (d *draft) part() llm.Part {
	input := d.input.String()
	switch d.start.Get("type").Str {
	case "text":
		return llm.Text(d.start.Get("text").Str + d.text.String())
	case "thinking":
		return llm.Part{
			Kind: llm.ReasoningPart,
			Text: d.start.Get("thinking").Str + d.text.String(),
			Raw:  wire.Raw(map[string]string{"signature": d.start.Get("signature").Str + d.signature.String()}),
		}
	case "tool_use":
		if input == "" {
			input = d.start.Get("input").Raw
		}
		return wire.CallPart(d.start.Get("id").Str, d.start.Get("name").Str, input)
	}
	// Setting a plain key of an object cannot fail.
	raw := d.start.Raw
	if json.Valid([]byte(input)) {
		raw, _ = sjson.SetRaw(raw, "input", input)
	}
	if d.text.Len() > 0 {
		raw, _ = sjson.Set(raw, "content", d.text.String())
	}
	return llm.Part{Kind: llm.OpaquePart, Raw: json.RawMessage(raw)}
}
