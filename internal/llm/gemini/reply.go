package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

type reader struct {
	deltas wire.Deltas
	parts  []llm.Part
	// run gathers unsigned pieces of one kind. A signed piece stays a part of
	// its own, since a signature must go back on the text that it came with.
	run     strings.Builder
	runKind llm.PartKind
	usage   *llm.Usage
	finish  string
	detail  string
	blocked bool
}

// Event never reports the last: the format marks none, and usage can follow
// the reason to finish.
func (r *reader) Event(_ string, data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	chunk, err := wire.Parse(data)
	if err == nil {
		r.read(chunk)
	}
	return false, err
}

// Whole takes one response, or the list that a stream is without alt=sse.
func (r *reader) Whole(body []byte) error {
	chunks, err := wire.Parse(body)
	if err != nil {
		return err
	}
	for _, chunk := range chunks.Array() {
		if chunk.Get("error").IsObject() {
			return wire.Reported([]byte(chunk.Raw))
		}
		if !chunk.Get("candidates").Exists() && !chunk.Get("promptFeedback").Exists() && !chunk.Get("usageMetadata").Exists() {
			return wire.NotAReply(llm.Gemini)
		}
		r.read(chunk)
	}
	return nil
}

func (r *reader) read(chunk gjson.Result) {
	counts := chunk.Get("usageMetadata")
	count := func(name string) int { return int(counts.Get(name).Int()) }
	r.usage = cmp.Or(wire.InclusiveUsage(count("promptTokenCount")+count("toolUsePromptTokenCount"),
		count("cachedContentTokenCount"), 0, count("candidatesTokenCount")+count("thoughtsTokenCount")), r.usage)
	r.blocked = r.blocked || chunk.Get("promptFeedback.blockReason").Str != ""
	candidate := chunk.Get("candidates.0")
	if finish := candidate.Get("finishReason").Str; finish != "" && finish != "FINISH_REASON_UNSPECIFIED" {
		r.finish, r.detail = finish, candidate.Get("finishMessage").Str
	}
	for _, piece := range candidate.Get("content.parts").Array() {
		r.readPiece(piece)
	}
}

func (r *reader) readPiece(piece gjson.Result) {
	next := llm.Text(piece.Get("text").Str)
	if piece.Get("thought").Bool() {
		next.Kind = llm.ReasoningPart
	}
	if call := piece.Get("functionCall"); call.IsObject() {
		next = wire.CallPart(call.Get("id").Str, call.Get("name").Str, call.Get("args").Raw)
	}
	r.deltas.SendParts([]llm.Part{next})
	signature := piece.Get("thoughtSignature").Str
	switch {
	case next.Kind != llm.CallPart && signature == "" && (piece.Get("text").Exists() || len(piece.Map()) == 0):
		if next.Kind != r.runKind {
			r.endRun()
		}
		r.runKind = next.Kind
		r.run.WriteString(next.Text)
		return
	case next.Kind != llm.CallPart && next.Text == "":
		next = llm.Part{Kind: llm.OpaquePart, Raw: json.RawMessage(piece.Raw)}
	case signature != "":
		next.Raw = wire.Raw(map[string]string{"thoughtSignature": signature})
	}
	r.endRun()
	r.parts = append(r.parts, next)
}

func (r *reader) endRun() {
	if r.run.Len() > 0 {
		r.parts = append(r.parts, llm.Part{Kind: r.runKind, Text: r.run.String()})
		r.run.Reset()
	}
}

func (r *reader) Reply() (llm.Reply, error) {
	r.endRun()
	reply := llm.Reply{Parts: r.parts, Stop: llm.Refused, Usage: r.usage}
	if r.blocked {
		return reply, nil
	}
	explanation := strings.TrimSuffix("the model stopped with "+r.finish+": "+r.detail, ": ")
	switch r.finish {
	case "":
		return llm.Reply{}, wire.EndedEarly()
	case "STOP":
		reply.Stop = llm.Finished
	case "MAX_TOKENS", "CONTINUATION":
		reply.Stop = llm.CutOff
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		return llm.Reply{}, wire.Fail(llm.BadCall, explanation)
	case "OTHER", "MALFORMED_RESPONSE":
		return llm.Reply{}, wire.Fail(llm.Transient, explanation)
	case "MISSING_THOUGHT_SIGNATURE":
		return llm.Reply{}, wire.Fail(llm.Invalid, explanation)
	}
	// Every other reason names one of Google's filters.
	return reply, nil
}
