package openaichat

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

// ticksPerDollar is xAI's unit of cost.
const ticksPerDollar = 1e10

type reader struct {
	deltas    wire.Deltas
	text      strings.Builder
	reasoning reasoning
	calls     calls
	usage     *llm.Usage
	finish    string
	refused   bool
}

func (r *reader) Event(_ string, data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		// A gateway also says this when its upstream broke off, but then it has
		// no usage to give.
		if r.finish == "" && r.usage != nil {
			r.finish = "stop"
		}
		return true, nil
	}
	chunk, err := wire.Parse(data)
	if err != nil {
		return false, err
	}
	return false, r.read(chunk, false)
}

func (r *reader) Whole(body []byte) error {
	completion, err := wire.Parse(body)
	if err != nil {
		return err
	}
	if !completion.Get("choices").IsArray() {
		return wire.NotAReply(llm.OpenAIChat)
	}
	if completion.Get("choices.0.message").IsObject() {
		r.finish = "stop"
	}
	return r.read(completion, true)
}

func (r *reader) read(chunk gjson.Result, whole bool) error {
	if usage := usageOf(chunk); usage != nil {
		r.usage = usage
	}
	choice := chunk.Get("choices.0")
	if choice.Get("error").IsObject() {
		return wire.Reported([]byte(choice.Raw))
	}
	r.finish = cmp.Or(choice.Get("finish_reason").Str, r.finish)
	delta := choice.Get("delta")
	if whole {
		delta = choice.Get("message")
	}
	r.reasoning.read(delta, r.deltas)
	r.readContent(delta.Get("content"))
	if refusal := delta.Get("refusal").Str; refusal != "" {
		r.refused = true
		r.deltas.Add(&r.text, llm.TextPart, refusal)
	}
	for _, call := range delta.Get("tool_calls").Array() {
		if err := r.calls.add(call, whole, r.deltas); err != nil {
			return err
		}
	}
	return nil
}

// readContent takes a string, or the list of pieces that Mistral sends.
func (r *reader) readContent(content gjson.Result) {
	for _, piece := range content.Array() {
		r.deltas.Add(&r.text, llm.TextPart, piece.Str)
		if piece.IsObject() {
			r.deltas.Add(&r.text, llm.TextPart, piece.Get("text").Str)
			for _, thought := range piece.Get("thinking.#.text").Array() {
				r.reasoning.add(inThinkingPiece, thought.Str, r.deltas)
			}
		}
	}
}

func (r *reader) Reply() (llm.Reply, error) {
	reply := llm.Reply{Stop: llm.Finished, Usage: r.usage}
	switch finish := strings.ToLower(r.finish); {
	case finish == "":
		return llm.Reply{}, wire.EndedEarly()
	case strings.Contains(finish, "malformed_function_call"):
		return llm.Reply{}, wire.Fail(llm.BadCall, "the model wrote a malformed call")
	case strings.Contains(finish, "error"), finish == "abort", finish == "insufficient_system_resource":
		return llm.Reply{}, wire.Fail(llm.Transient, "the provider gave up in mid-reply: "+r.finish)
	case finish == "length", finish == "model_length", finish == "max_tokens":
		reply.Stop = llm.CutOff
	case finish == "content_filter", r.refused:
		reply.Stop = llm.Refused
	}
	text := r.reasoning.takeFrom(r.text.String())
	reply.Parts = r.reasoning.parts()
	if text != "" {
		reply.Parts = append(reply.Parts, llm.Text(text))
	}
	reply.Parts = append(reply.Parts, r.calls.parts()...)
	return reply, nil
}

func usageOf(chunk gjson.Result) *llm.Usage {
	counts := chunk.Get("usage")
	if !counts.IsObject() {
		counts = chunk.Get("x_groq.usage")
	}
	if !counts.IsObject() {
		return nil
	}
	count := func(path string) int { return int(counts.Get(path).Int()) }
	prompt := count("prompt_tokens")
	cached := cmp.Or(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens"),
		count("num_cached_tokens"), count("cached_tokens"), int(chunk.Get("timings.cache_n").Int()))
	// xAI and Google count reasoning in the total but not in the completion.
	output := max(count("completion_tokens"), count("total_tokens")-prompt)
	usage := wire.InclusiveUsage(prompt, cached, count("prompt_tokens_details.cache_write_tokens"), output)
	if usage != nil {
		usage.BilledUSD = billed(counts)
	}
	return usage
}

func billed(counts gjson.Result) *float64 {
	if ticks := counts.Get("cost_in_usd_ticks"); ticks.Type == gjson.Number && ticks.Num >= 0 {
		return new(ticks.Num / ticksPerDollar)
	}
	cost := counts.Get("cost")
	if cost.Type != gjson.Number || cost.Num < 0 {
		return nil
	}
	// With the user's own key behind OpenRouter, the cost is only its fee.
	if counts.Get("is_byok").Bool() {
		return new(cost.Num + counts.Get("cost_details.upstream_inference_cost").Num)
	}
	return &cost.Num
}
