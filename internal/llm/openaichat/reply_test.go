package openaichat

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func TestUsageByEachConvention(t *testing.T) {
	const counts = `"prompt_tokens":100,"completion_tokens":7`
	cached := &llm.Usage{Input: 10, CacheRead: 90, Output: 7}
	for chunk, want := range map[string]*llm.Usage{
		`{"usage":{` + counts + `,"prompt_cache_hit_tokens":90}}`:                                            cached,
		`{"usage":{` + counts + `,"num_cached_tokens":90}}`:                                                  cached,
		`{"usage":{` + counts + `},"timings":{"cache_n":90}}`:                                                cached,
		`{"x_groq":{"usage":{` + counts + `,"prompt_tokens_details":{"cached_tokens":90}}}}`:                 cached,
		`{"usage":{` + counts + `,"prompt_tokens_details":{"cache_write_tokens":80}}}`:                       {Input: 20, CacheWrite: 80, Output: 7},
		`{"usage":{` + counts + `,"total_tokens":157,"cost_in_usd_ticks":5000000000}}`:                       {Input: 100, Output: 57, BilledUSD: new(0.5)},
		`{"usage":{` + counts + `,"cost":0.25,"cost_details":{"upstream_inference_cost":0.2}}}`:              {Input: 100, Output: 7, BilledUSD: new(0.25)},
		`{"usage":{` + counts + `,"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":5}}}`: {Input: 100, Output: 7, BilledUSD: new(5.25)},
		`{"usage":{"prompt_tokens":0,"completion_tokens":0}}`:                                                nil,
		`{"usage":null}`: nil,
	} {
		canned.Want(t, ask(t, stop, chunk, "[DONE]").Usage, want)
	}
}

func TestStreamThatWasGivenUpIsAFailure(t *testing.T) {
	for _, end := range []string{
		"[DONE]",
		`{"choices":[{"delta":{},"finish_reason":"error"}]}`,
		`{"choices":[{"delta":{},"finish_reason":"insufficient_system_resource"}]}`,
		`{"choices":[{"delta":{},"finish_reason":"stop","error":{"code":502,"message":"Upstream went away"}}]}`,
	} {
		canned.WantFailure(t, New(canned.Stream(delta(`"content":"Half"`), end).Endpoint("")), llm.Request{}, llm.Transient)
	}
}

func TestUsageAndDoneEndAStreamWithoutAReason(t *testing.T) {
	reply := ask(t, delta(`"content":"All."`), `{"usage":{"prompt_tokens":3,"completion_tokens":1}}`, "[DONE]")
	canned.Want(t, reply.Parts, []llm.Part{llm.Text("All.")})
}

func TestRefusalIsTheText(t *testing.T) {
	canned.Want(t, ask(t, delta(`"refusal":"I cannot."`), stop), llm.Reply{Parts: []llm.Part{llm.Text("I cannot.")}, Stop: llm.Refused})
}

func TestHostThatDoesNotStream(t *testing.T) {
	host := &canned.Host{Body: `{"choices":[{"message":{"content":null,"tool_calls":[
		{"id":"a","function":{"name":"look","arguments":""}},{"id":"a","function":{"name":"look","arguments":""}}]}}]}`}
	canned.Want(t, canned.Ask(t, New(host.Endpoint("")), llm.Request{}).Parts, canned.Calls("a", "a"))
}
