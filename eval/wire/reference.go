package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"halley/internal/llm"
)

func readAnthropic(e exchange) (r reading, err error) {
	var message anthropic.BetaMessage
	for _, payload := range e.payloads() {
		if e.streamed() {
			var event anthropic.BetaRawMessageStreamEventUnion
			err = errors.Join(json.Unmarshal(payload, &event), message.Accumulate(event))
		} else {
			err = json.Unmarshal(payload, &message)
		}
		if err != nil {
			return r, err
		}
	}
	for _, block := range message.Content {
		r.Text += block.Text
		r.Reasoning += block.Thinking
		if block.Type == "tool_use" {
			r.addCall(block.ID, block.Name, string(block.Input))
		}
	}
	add := func(input, read, written, output int64) {
		r.Usage.Input += int(input)
		r.Usage.CacheRead += int(read)
		r.Usage.CacheWrite += int(written)
		r.Usage.Output += int(output)
	}
	for _, u := range message.Usage.Iterations {
		add(u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens)
	}
	if u := message.Usage; len(u.Iterations) == 0 {
		add(u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens)
	}
	r.CutOff = message.StopReason == anthropic.BetaStopReasonMaxTokens
	return r, nil
}

// chatExtras are the fields that compatible hosts add to OpenAI's.
type chatExtras struct {
	Choices []struct {
		Delta, Message struct {
			Reasoning string
			Content   string `json:"reasoning_content"`
		}
	}
	Usage struct {
		Cost   *float64
		Ticks  float64 `json:"cost_in_usd_ticks"`
		Cached int64   `json:"num_cached_tokens"`
	}
	Timings struct {
		Cached int64 `json:"cache_n"`
	}
}

func readChat(e exchange) (r reading, err error) {
	var whole openai.ChatCompletionAccumulator
	var extras chatExtras
	for _, payload := range e.payloads() {
		var chunk openai.ChatCompletionChunk
		if e.streamed() {
			err = json.Unmarshal(payload, &chunk)
			whole.AddChunk(chunk)
			if chunk.Usage.TotalTokens > 0 {
				whole.Usage = chunk.Usage
			}
		} else {
			err = json.Unmarshal(payload, &whole.ChatCompletion)
		}
		extras.Choices = nil
		if err := errors.Join(err, json.Unmarshal(payload, &extras)); err != nil {
			return r, err
		}
		for _, c := range extras.Choices {
			r.Reasoning += cmp.Or(c.Delta.Content, c.Delta.Reasoning, c.Message.Content, c.Message.Reasoning)
		}
	}
	if len(whole.Choices) != 1 {
		return r, errors.New("it has not one choice")
	}
	choice, u := whole.Choices[0], whole.Usage
	r.Text, r.CutOff = choice.Message.Content, choice.FinishReason == "length"
	for _, c := range choice.Message.ToolCalls {
		r.addCall(c.ID, c.Function.Name, c.Function.Arguments)
	}
	cached := max(u.PromptTokensDetails.CachedTokens, extras.Usage.Cached, extras.Timings.Cached)
	r.Usage = split(u.PromptTokens, cached, u.PromptTokensDetails.CacheWriteTokens, u.CompletionTokens)
	r.Usage.BilledUSD = extras.Usage.Cost
	if strings.Contains(e.URL, "//api.x.ai/") {
		r.Usage.Output += int(u.CompletionTokensDetails.ReasoningTokens)
		r.Usage.BilledUSD = new(extras.Usage.Ticks * 1e-10)
	}
	return r, nil
}

func readResponses(e exchange) (r reading, err error) {
	var response responses.Response
	payloads := e.payloads()
	if len(payloads) == 0 {
		return r, errors.New("it has no event")
	}
	if last := payloads[len(payloads)-1]; e.streamed() {
		var event responses.ResponseCompletedEvent
		err = json.Unmarshal(last, &event)
		response = event.Response
	} else {
		err = json.Unmarshal(last, &response)
	}
	r.Text, r.CutOff = response.OutputText(), response.Status == responses.ResponseStatusIncomplete
	for _, item := range response.Output {
		switch item := item.AsAny().(type) {
		case responses.ResponseFunctionToolCall:
			r.addCall(item.CallID, item.Name, item.Arguments)
		case responses.ResponseReasoningItem:
			var paragraphs []string
			for _, summary := range item.Summary {
				paragraphs = append(paragraphs, summary.Text)
			}
			for _, content := range item.Content {
				paragraphs = append(paragraphs, content.Text)
			}
			r.Reasoning += strings.Join(paragraphs, "\n\n")
		}
	}
	u := response.Usage
	r.Usage = split(u.InputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens, u.OutputTokens)
	return r, err
}

func readGemini(e exchange) (r reading, err error) {
	for _, payload := range e.payloads() {
		var chunk genai.GenerateContentResponse
		if err := json.Unmarshal(payload, &chunk); err != nil {
			return r, err
		}
		if u := chunk.UsageMetadata; u != nil {
			// The prompt is taken from the total, to check the adapter's sum.
			output := int64(u.CandidatesTokenCount + u.ThoughtsTokenCount)
			r.Usage = split(int64(u.TotalTokenCount)-output, int64(u.CachedContentTokenCount), 0, output)
		}
		for _, c := range chunk.FunctionCalls() {
			r.Calls = append(r.Calls, call{ID: c.ID, Name: c.Name, Arguments: c.Args})
		}
		for _, candidate := range chunk.Candidates {
			r.CutOff = candidate.FinishReason == genai.FinishReasonMaxTokens
			for _, part := range cmp.Or(candidate.Content, &genai.Content{}).Parts {
				if part.Thought {
					r.Reasoning += part.Text
				} else {
					r.Text += part.Text
				}
			}
		}
	}
	return r, nil
}

func split(prompt, read, written, output int64) llm.Usage {
	return llm.Usage{Input: int(prompt - read - written), CacheRead: int(read), CacheWrite: int(written), Output: int(output)}
}
