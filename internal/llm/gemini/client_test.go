package gemini

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func chunk(parts string) string { return `{"candidates":[{"content":{"parts":[` + parts + `]}}]}` }

func finish(reason string) string { return `{"candidates":[{"finishReason":"` + reason + `"}]}` }

func TestSignaturesGoBackOnTheirOwnParts(t *testing.T) {
	host := canned.Stream(
		chunk(`{"text":"A summary.","thought":true}`), chunk(`{"text":"Lo","thoughtSignature":"S1"}`), chunk(`{"text":"ok"}`), chunk(`{"text":"ing."}`),
		chunk(`{"functionCall":{"id":"a","name":"look","args":{"z":12345678901234567890,"a":1}},"thoughtSignature":"S2"},{"functionCall":{"id":"b","name":"look"}}`),
		chunk(`{"text":"","thoughtSignature":"S3"},{"text":""}`), finish("STOP"))
	client := New(host.Endpoint(""))
	turn := canned.Ask(t, client, llm.Request{}).Parts
	canned.Want(t, llm.TextOf(turn), "Looking.")
	canned.Want(t, llm.CallsOf(turn)[0].Arguments, `{"z":12345678901234567890,"a":1}`)

	canned.Ask(t, client, canned.Conversation(llm.Model{}, turn, canned.Results(turn)))
	host.WantSent(t, "contents.1.parts", `[{"text":"Lo","thoughtSignature":"S1"},{"text":"oking."},
		{"functionCall":{"id":"a","name":"look","args":{"z":12345678901234567890,"a":1}},"thoughtSignature":"S2"},
		{"functionCall":{"id":"b","name":"look","args":{}}},{"text":"","thoughtSignature":"S3"}]`)
}

func TestForeignCallsGetThePlaceholder(t *testing.T) {
	host, calls := canned.Stream(finish("STOP")), canned.Calls("a", "b")
	canned.Ask(t, New(host.Endpoint("")), canned.Conversation(llm.Model{}, calls, canned.Results(calls)))
	host.WantSent(t, "contents.1.parts.#.{thoughtSignature}", `[{"thoughtSignature":"skip_thought_signature_validator"},{}]`)
}

func TestImagesInResultsByGeneration(t *testing.T) {
	host, calls := canned.Stream(finish("STOP")), canned.Calls("a")
	results := canned.Results(calls, llm.Image{MediaType: "image/png", Data: []byte("png")})
	for model, path := range map[string]string{
		"gemini-2.5-pro":        "contents.3.parts.1",
		"gemini-flash-latest":   "contents.3.parts.1",
		"models/gemini-3.1-pro": "contents.2.parts.0.functionResponse.parts.0",
	} {
		canned.Ask(t, New(host.Endpoint("")), canned.Conversation(llm.Model{ID: model}, calls, results))
		host.WantSent(t, path, `{"inlineData":{"mimeType":"image/png","data":"cG5n"}}`)
	}
}

func TestReasonsToFinish(t *testing.T) {
	for end, want := range map[string]llm.Stop{
		finish("MAX_TOKENS"): llm.CutOff, finish("RECITATION"): llm.Refused, `{"promptFeedback":{"blockReason":"OTHER"}}`: llm.Refused,
	} {
		canned.Want(t, canned.Ask(t, New(canned.Stream(end).Endpoint("")), llm.Request{}).Stop, want)
	}
	for reason, want := range map[string]llm.Failure{
		"MALFORMED_FUNCTION_CALL": llm.BadCall, "OTHER": llm.Transient, "FINISH_REASON_UNSPECIFIED": llm.Transient, "MISSING_THOUGHT_SIGNATURE": llm.Invalid,
	} {
		canned.WantFailure(t, New(canned.Stream(chunk(`{"text":"Half"}`), finish(reason)).Endpoint("")), llm.Request{}, want)
	}
}

func TestErrorWrittenBareIntoAStream(t *testing.T) {
	host := canned.Stream(chunk(`{"text":"Half"}`))
	host.Body += "{\n  \"error\": {\n    \"code\": 503,\n    \"message\": \"The model is overloaded.\"\n  }\n}\n"
	canned.WantFailure(t, New(host.Endpoint("")), llm.Request{}, llm.Transient)
}

func TestStreamSentAsAList(t *testing.T) {
	host := &canned.Host{Body: "[" + chunk(`{"text":"Al"}`) + "," + chunk(`{"text":"l."}`) + "," + finish("STOP") + "]"}
	canned.Want(t, canned.Ask(t, New(host.Endpoint("")), llm.Request{}).Parts, []llm.Part{llm.Text("All.")})
}

func TestModelNameStaysInItsPlaceInTheURL(t *testing.T) {
	host := canned.Stream(finish("STOP"))
	endpoint := host.Endpoint("")
	for _, ending := range []string{"", "/v1beta/"} {
		endpoint.BaseURL = "https://models.invalid" + ending
		canned.Ask(t, New(endpoint), llm.Request{Model: llm.Model{ID: "a/b?c"}})
		canned.Want(t, host.Request.URL.RequestURI(), "/v1beta/models/a%2Fb%3Fc:streamGenerateContent?alt=sse")
	}
}
