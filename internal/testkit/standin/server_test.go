package standin_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// valid holds, for each format, a request with one call and its result.
var valid = map[llm.API]struct{ path, body string }{
	llm.Anthropic: {"/v1/messages", `{"model":"m","max_tokens":2000,"stream":true,"system":"Be brief.",
		"tools":[{"name":"add","input_schema":{"type":"object","properties":{}}}],"messages":[
		{"role":"user","content":"Add."},
		{"role":"assistant","content":[{"type":"tool_use","id":"abcdefghi","name":"add","input":{"a":1}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"abcdefghi","content":"5"}]}]}`},
	llm.OpenAIChat: {"/chat/completions", `{"model":"m","stream":true,
		"tools":[{"type":"function","function":{"name":"add","parameters":{"type":"object","properties":{}}}}],"messages":[
		{"role":"system","content":"Be brief."},{"role":"user","content":"Add."},
		{"role":"assistant","tool_calls":[{"id":"abcdefghi","type":"function","function":{"name":"add","arguments":"{\"a\":1}"}}]},
		{"role":"tool","tool_call_id":"abcdefghi","content":"5"}]}`},
	llm.OpenAIResponses: {"/responses", `{"model":"m","stream":true,"instructions":"Be brief.",
		"tools":[{"type":"function","name":"add","parameters":{"type":"object","properties":{}}}],"input":[
		{"role":"user","content":"Add."},
		{"type":"function_call","call_id":"abcdefghi","name":"add","arguments":"{\"a\":1}"},
		{"type":"function_call_output","call_id":"abcdefghi","output":"5"}]}`},
	llm.Gemini: {"/v1beta/models/m:streamGenerateContent?alt=sse", `{"systemInstruction":{"parts":[{"text":"Be brief."}]},
		"tools":[{"functionDeclarations":[{"name":"add","parameters":{"type":"OBJECT","properties":{}}}]}],"contents":[
		{"role":"user","parts":[{"text":"Add."}]},
		{"role":"model","parts":[{"functionCall":{"name":"add","args":{"a":1}},"thoughtSignature":"skip_thought_signature_validator"}]},
		{"role":"user","parts":[{"functionResponse":{"name":"add","response":{"output":"5"}}}]}]}`},
}

type response struct {
	status int
	header http.Header
	body   string
	err    error
}

// post sends the valid request, changed by pairs of a path and its new JSON. An
// empty value deletes.
func post(t *testing.T, server *standin.Server, changes ...string) response {
	t.Helper()
	body, err := valid[server.API].body, error(nil)
	for i := 0; i < len(changes) && err == nil; i += 2 {
		if changes[i+1] == "" {
			body, err = sjson.Delete(body, changes[i])
		} else {
			body, err = sjson.SetRaw(body, changes[i], changes[i+1])
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+valid[server.API].path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Anthropic-Version", "2023-06-01")
	reply, err := server.Endpoint().HTTP.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return response{reply.StatusCode, reply.Header, string(text), err}
}

func TestEveryFormatReadsToTheSameView(t *testing.T) {
	for api := range valid {
		server := standin.Start(t, api, standin.Options{}, standin.Steps(standin.Say("Five.")))
		if got := post(t, server); got.status != http.StatusOK {
			t.Fatalf("%s: %+v", api, got)
		}
		request := server.Requests()[0]
		call := request.Turns[1].Calls[0]
		got := fmt.Sprintln(request.Model, request.System, request.Turns[0].Text, call.Name, call.Arguments,
			request.Last().Results[0].Text, request.Step(), request.Offers("add"))
		if want := "m Be brief. Add. add {\"a\":1} 5 1 true\n"; got != want {
			t.Errorf("%s: read %q, want %q", api, got, want)
		}
	}
}

func TestOptionsAreHeldInEveryFormat(t *testing.T) {
	for api := range valid {
		for _, options := range []standin.Options{{Key: "secret"}, {Models: []string{"other"}}, {Context: 5}} {
			server := standin.Start(t, api, options, nil)
			if got := post(t, server); got.status < 400 || gjson.Get(got.body, "error.message").Str == "" || len(server.Refusals()) != 1 {
				t.Errorf("%s with %+v: %+v", api, options, got)
			}
		}
	}
}

func imageBlock(t *testing.T, width int) string {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":%q}}`, base64.StdEncoding.EncodeToString(picture.Bytes()))
}

func TestRefusals(t *testing.T) {
	const declared = "tools.0.functionDeclarations.0."
	many := "[" + strings.Repeat(imageBlock(t, 10)+",", 20) + imageBlock(t, 2001) + "]"
	for _, test := range []struct {
		api                        llm.API
		dialect, path, value, want string
	}{
		{llm.Anthropic, "", "messages.2.content", `"Go on."`, "without `tool_result`"},
		{llm.Anthropic, "", "messages.2.content.0.tool_use_id", `"other"`, "unexpected `tool_use_id`"},
		{llm.Anthropic, "", "messages.1.content.0.id", `"lookup:0"`, "should match pattern"},
		{llm.Anthropic, "", "messages.1.content.-1", `{"type":"tool_use","id":"abcdefghi","name":"add","input":{}}`, "must be unique"},
		{llm.Anthropic, "", "messages.1.content.0", `{"type":"thinking","thinking":"Hm.","signature":"Zm9v"}`, "Invalid `signature`"},
		{llm.Anthropic, "", "thinking", `{"type":"enabled","budget_tokens":1024}`, "must start with a thinking block"},
		{llm.Anthropic, "", "messages.0.content", `" "`, "non-whitespace"},
		{llm.Anthropic, "", "tools.0.name", `"a.b"`, "should match pattern"},
		{llm.Anthropic, "", "messages.0.content", "[" + imageBlock(t, 8001) + "]", "8000 pixels"},
		{llm.Anthropic, "", "messages.0.content", many, "2000 pixels"},
		{llm.Anthropic, "", "store", "false", "Extra inputs"},
		{llm.OpenAIChat, "", "messages.3", "", "must be followed by tool messages"},
		{llm.OpenAIChat, "", "messages.2", "", "must be a response"},
		{llm.OpenAIChat, "", "messages.2.tool_calls.0.id", `"` + strings.Repeat("x", 41) + `"`, "string too long"},
		{llm.OpenAIChat, "", "messages.3.content", `[{"type":"image_url"}]`, "only allowed for messages with role 'user'"},
		{llm.OpenAIChat, "", "tools.0.function.parameters.properties.a", `{"type":"array"}`, "missing items"},
		{llm.OpenAIChat, "mistral", "messages.2.tool_calls.0.id", `"call_1"`, "length of 9"},
		{llm.OpenAIChat, "mistral", "messages.-1", `{"role":"user","content":"More."}`, "after role 'tool'"},
		{llm.OpenAIChat, "deepseek", "model", `"deepseek-reasoner"`, "must be passed back"},
		{llm.OpenAIChat, "groq", "messages.2.reasoning_content", `"Hm."`, "is unsupported"},
		{llm.OpenAIChat, "llamacpp", "messages.-1", `{"role":"system","content":"More."}`, "at the beginning"},
		{llm.OpenAIChat, "ollama", "messages.2.tool_calls.0.function.arguments", `""`, "invalid tool call arguments"},
		{llm.OpenAIResponses, "", "input.2", "", "No tool output found"},
		{llm.OpenAIResponses, "", "input.1", "", "No tool call found"},
		{llm.OpenAIResponses, "", "input.0", `{"type":"reasoning","id":"rs_1","summary":[]}`, "not persisted"},
		{llm.OpenAIResponses, "", "input.0", `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}`, "could not be verified"},
		{llm.OpenAIResponses, "", "tools.0.strict", "true", "additionalProperties"},
		{llm.Gemini, "", "contents.2.parts", `[{"text":"Go on."}]`, "number of function response parts"},
		{llm.Gemini, "", "contents.1.parts.0.thoughtSignature", "", "missing a thought_signature"},
		{llm.Gemini, "", "contents.1.parts.0.thoughtSignature", `"Zm9v"`, "Corrupted"},
		{llm.Gemini, "", "contents.0.parts.0.text", `""`, "required oneof"},
		{llm.Gemini, "", declared + "parameters.properties.a", `{"type":"ARRAY"}`, "items: missing field"},
		{llm.Gemini, "", declared + "parameters.additionalProperties", "false", "Cannot find field"},
		{llm.Gemini, "", declared + "name", `"1st"`, "Invalid function name"},
	} {
		server := standin.Start(t, test.api, standin.Options{Dialect: test.dialect}, standin.Steps(standin.Say("Accepted.")))
		got := post(t, server, test.path, test.value)
		if !strings.Contains(gjson.Get(got.body, "error.message").Str, test.want) {
			t.Errorf("%s %s with a change of %s: want %q, got %d %.300s", test.api, test.dialect, test.path, test.want, got.status, got.body)
		}
	}
}

func TestAPrefixIsCachedOnlyUpToAMarkAndOnlyIfUnchanged(t *testing.T) {
	server := standin.Start(t, llm.Anthropic, standin.Options{}, standin.Steps(standin.Say("Five.")))
	long := `"` + strings.Repeat("word ", 2000) + `"`
	const mark, ephemeral = "messages.2.content.0.cache_control", `{"type":"ephemeral"}`
	for i, test := range []struct {
		changes       []string
		read, written bool
	}{
		{nil, false, false},
		{[]string{mark, ephemeral}, false, true},
		{[]string{mark, ephemeral}, true, false},
		{[]string{mark, ephemeral, "tools.0.description", `"Adds."`}, false, true},
	} {
		usage := gjson.Get(post(t, server, append(test.changes, "system", long, "stream", "false")...).body, "usage")
		if usage.Get("cache_read_input_tokens").Bool() != test.read || usage.Get("cache_creation_input_tokens").Bool() != test.written {
			t.Errorf("request %d: usage %s", i, usage)
		}
	}
	if requests := server.Requests(); !requests[1].Extends(requests[0]) || requests[3].Extends(requests[2]) {
		t.Error("Extends must pass over a cache mark and notice a changed tool")
	}
}

func TestBrokenStreamsNeverFinish(t *testing.T) {
	endings := map[llm.API]string{
		llm.Anthropic: "message_stop", llm.OpenAIChat: "[DONE]", llm.OpenAIResponses: "response.completed", llm.Gemini: "finishReason",
	}
	for api, ending := range endings {
		for _, way := range []standin.Break{0, standin.ErrorEvent, standin.Cut, standin.EndEarly} {
			got := post(t, standin.Start(t, api, standin.Options{}, standin.Steps(standin.Reply{Text: "onetwosix", Break: way})))
			if !strings.Contains(got.body, `"one"`) || strings.Contains(got.body, ending) != (way == 0) ||
				strings.Contains(got.body, "Overloaded") != (way == standin.ErrorEvent) || (got.err != nil) != (way == standin.Cut) {
				t.Errorf("%s, break %d: %+v", api, way, got)
			}
		}
	}
}

func TestALimitIsReportedAndHeld(t *testing.T) {
	options := standin.Options{Limit: standin.Limit{Requests: 1, Per: time.Hour}}
	server := standin.Start(t, llm.OpenAIChat, options, standin.Steps(standin.Say("Five.")))
	if got := post(t, server); got.status != http.StatusOK || got.header.Get("X-Ratelimit-Remaining-Requests") != "0" {
		t.Errorf("first request: %+v", got)
	}
	if got := post(t, server); got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") == "" {
		t.Errorf("second request: %+v", got)
	}
}
