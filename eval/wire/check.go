package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"halley/internal/llm"
	"halley/internal/llm/anthropic"
	"halley/internal/llm/gemini"
	"halley/internal/llm/openaichat"
	"halley/internal/llm/openairesponses"
)

type format struct {
	api     llm.API
	adapter func(llm.Endpoint) llm.Client
	// reference reads an exchange with no code of the adapters.
	reference func(exchange) (reading, error)
}

func formatOf(url string) (format, bool) {
	switch path, _, _ := strings.Cut(url, "?"); {
	case strings.HasSuffix(path, "/messages"):
		return format{llm.Anthropic, anthropic.New, readAnthropic}, true
	case strings.HasSuffix(path, "/chat/completions"):
		return format{llm.OpenAIChat, openaichat.New, readChat}, true
	case strings.HasSuffix(path, "/responses"):
		return format{llm.OpenAIResponses, openairesponses.New, readResponses}, true
	case strings.HasSuffix(path, "enerateContent"), strings.HasSuffix(path, ":countTokens"):
		return format{llm.Gemini, gemini.New, readGemini}, true
	}
	return format{}, false
}

// reading is what is compared.
type reading struct {
	Text, Reasoning string
	Calls           []call
	Usage           llm.Usage
	CutOff          bool
}

type call struct {
	ID, Name  string
	Arguments any
}

// addCall parses the arguments, so that their spacing and order do not count.
func (r *reading) addCall(id, name, arguments string) {
	next := call{ID: id, Name: name}
	if json.Unmarshal([]byte(arguments), &next.Arguments) != nil {
		next.Arguments = arguments
	}
	r.Calls = append(r.Calls, next)
}

func check(e exchange, f format) error {
	var streamed strings.Builder
	reply, err := replay(e, f, func(delta llm.Delta) {
		if delta.Kind == llm.TextPart {
			streamed.WriteString(delta.Text)
		}
	})
	if recorded, failed := recordedFailure(e); failed {
		if got := failureIn(err); got.Failure != recorded.Failure || !strings.Contains(got.Message, recorded.Message) {
			return fmt.Errorf("want the failure %q (%s), got %q (%s)", recorded.Failure, recorded.Message, got.Failure, got.Message)
		}
		return nil
	}
	if err != nil {
		return err
	}
	want, err := f.reference(e)
	if err != nil {
		return fmt.Errorf("the vendor's SDK cannot read it: %w", err)
	}
	if diff := cmp.Diff(want, readingOf(reply), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		return fmt.Errorf("(-want +got)\n%s", diff)
	}
	if streamed.String() != want.Text {
		return fmt.Errorf("the deltas spell %q, not %q", streamed.String(), want.Text)
	}
	return checkHalf(e, f)
}

// checkHalf makes sure that the first half of a response is not taken as whole.
func checkHalf(e exchange, f format) error {
	half := e.Body[:len(e.Body)/2]
	for _, mark := range []string{`"finish_reason":"`, `"finishReason"`} {
		half, _, _ = strings.Cut(half, mark)
	}
	e.Body = half
	_, err := replay(e, f, nil)
	if got := failureIn(err); got.Failure != llm.Transient {
		return fmt.Errorf("cut in half, want a transient failure, got %q (%s)", got.Failure, got.Message)
	}
	return nil
}

func failureIn(err error) llm.Error {
	if failure, classified := errors.AsType[*llm.Error](err); classified {
		return *failure
	}
	return llm.Error{Message: fmt.Sprint(err)}
}

func replay(e exchange, f format, onDelta func(llm.Delta)) (llm.Reply, error) {
	client := f.adapter(llm.Endpoint{BaseURL: "https://recording.invalid", HTTP: &http.Client{Transport: e}})
	return client.Stream(context.Background(), llm.Request{Model: llm.Model{ID: "recorded"}}, onDelta)
}

func readingOf(reply llm.Reply) reading {
	r := reading{Text: llm.TextOf(reply.Parts), CutOff: reply.Stop == llm.CutOff}
	if reply.Usage != nil {
		r.Usage = *reply.Usage
	}
	for _, part := range reply.Parts {
		if part.Kind == llm.ReasoningPart {
			r.Reasoning += part.Text
		}
	}
	for _, c := range llm.CallsOf(reply.Parts) {
		r.addCall(c.ID, c.Name, c.Arguments)
	}
	return r
}

// recordedFailure goes by the status and the vendor's code alone.
func recordedFailure(e exchange) (llm.Error, bool) {
	for _, payload := range e.payloads() {
		var body struct {
			Error *struct {
				Message string
				Code    any
			}
		}
		if json.Unmarshal(payload, &body) != nil || body.Error == nil {
			continue
		}
		failure := llm.Error{Failure: llm.Invalid, Message: strings.Join(strings.Fields(body.Error.Message), " ")}
		switch {
		case body.Error.Code == "tool_use_failed":
			failure.Failure = llm.BadCall
		case e.Status == http.StatusTooManyRequests:
			failure.Failure = llm.RateLimited
		case e.Status == http.StatusNotFound:
			failure.Failure = llm.NoSuchModel
		}
		return failure, true
	}
	return llm.Error{}, false
}
