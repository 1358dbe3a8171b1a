package anthropic

import (
	"fmt"
	"slices"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

func stream(stop string, events ...string) *canned.Host {
	return canned.Stream(slices.Concat(
		[]string{`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":20,"output_tokens":1}}}`},
		events,
		[]string{`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"input_tokens":null,"output_tokens":7}}`, `{"type":"message_stop"}`})...)
}

func start(index int, block string) string {
	return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block)
}

func delta(index int, delta string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta)
}

func TestUsageIsTheLatestOfEachCount(t *testing.T) {
	reply := canned.Ask(t, New(stream("end_turn").Endpoint("")), llm.Request{})
	canned.Want(t, reply.Usage, &llm.Usage{Input: 5, CacheRead: 90, CacheWrite: 20, Output: 7})
}

func TestEveryRunOfTheModelIsCounted(t *testing.T) {
	host := &canned.Host{Body: `{"content":[],"stop_reason":"end_turn","usage":{"input_tokens":2,"output_tokens":3,
		"iterations":[{"input_tokens":100,"output_tokens":40},{"input_tokens":2,"output_tokens":3}]}}`}
	canned.Want(t, canned.Ask(t, New(host.Endpoint("")), llm.Request{}).Usage, &llm.Usage{Input: 102, Output: 43})
}

func TestRepliesThatMustBeDiscarded(t *testing.T) {
	text := start(0, `{"type":"text","text":"Half"}`)
	for host, want := range map[*canned.Host]llm.Failure{
		stream("schema_enforcement_failed", text): llm.BadCall,
		stream("", text): llm.Transient,
		stream("end_turn", text, `{"type":"message_start","message":{}}`): llm.Transient,
		stream("end_turn", delta(3, `{"type":"text_delta","text":"a"}`)):  llm.Transient,
	} {
		canned.WantFailure(t, New(host.Endpoint("")), llm.Request{}, want)
	}
}

func TestCacheMarksStayOutOfTheMessages(t *testing.T) {
	host, request := stream("end_turn"), canned.Conversation(llm.Model{})
	request.System = "Be exact."
	canned.Ask(t, New(host.Endpoint("")), request)
	host.WantSent(t, "{cache_control,system,messages}", `{"cache_control":{"type":"ephemeral"},
		"system":[{"type":"text","text":"Be exact.","cache_control":{"type":"ephemeral"}}],
		"messages":[{"role":"user","content":[{"type":"text","text":"Go."}]}]}`)
}

func TestFailedResultWithAnImageSaysSoInWords(t *testing.T) {
	host, calls := stream("end_turn"), canned.Calls("a")
	results := canned.Results(calls, llm.Image{MediaType: "image/png", Data: []byte("png")})
	results[0].Result.IsError = true
	canned.Ask(t, New(host.Endpoint("")), canned.Conversation(llm.Model{}, calls, results))
	host.WantSent(t, "messages.2.content", `[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"Error: seen"},
		{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}}]}]`)
}

func TestBaseURLWithOrWithoutItsVersion(t *testing.T) {
	host := stream("end_turn")
	endpoint := host.Endpoint("")
	for _, ending := range []string{"", "/", "/v1", "/v1/"} {
		endpoint.BaseURL = "https://models.invalid/gate" + ending
		canned.Ask(t, New(endpoint), llm.Request{})
		canned.Want(t, host.Request.URL.Path, "/gate/v1/messages")
	}
}
