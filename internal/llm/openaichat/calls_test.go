package openaichat

import (
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

const stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func ask(t *testing.T, events ...string) llm.Reply {
	t.Helper()
	return canned.Ask(t, New(canned.Stream(events...).Endpoint("")), llm.Request{})
}

func TestCallsArePutTogetherHoweverPiecesAreLabelled(t *testing.T) {
	call := func(id, name, arguments string) llm.Call { return llm.Call{ID: id, Name: name, Arguments: arguments} }
	one := []llm.Call{call("a", "add", "{ }")}
	two := []llm.Call{call("a", "add", "{ }"), call("b", "add", "{  }")}
	for name, c := range map[string]struct {
		pieces []string
		want   []llm.Call
	}{
		"interleaved by index": {[]string{
			`{"index":0,"id":"a","function":{"name":"add","arguments":"{"}}`, `{"index":1,"id":"b","function":{"name":"add","arguments":"{ "}}`,
			`{"index":0,"function":{"arguments":" }"}}`, `{"index":1,"function":{"arguments":" }"}}`}, two},
		"no index": {[]string{
			`{"id":"a","function":{"name":"add","arguments":"{"}}`, `{"function":{"arguments":" }"}}`,
			`{"id":"b","function":{"name":"add"}}`, `{"id":"","function":{"name":null,"arguments":"{  }"}}`}, two},
		"no index, interleaved by id": {[]string{
			`{"id":"a","function":{"name":"add","arguments":""}}`, `{"id":"b","function":{"name":"add","arguments":"{ "}}`,
			`{"id":"a","function":{"arguments":"{ }"}}`, `{"id":"b","function":{"arguments":" }"}}`}, two},
		"every index 0": {[]string{
			`{"index":0,"id":"a","function":{"name":"add","arguments":"{ }"}}`,
			`{"index":0,"id":"b","function":{"name":"add"}}`, `{"index":0,"function":{"arguments":"{  }"}}`}, two},
		"from 1, in one chunk": {[]string{
			`{"index":1,"id":"a","function":{"name":"add","arguments":"{ }"}},{"index":2,"id":"b","function":{"name":"add","arguments":"{  }"}}`}, two},
		"a new index for each piece": {[]string{
			`{"index":0,"id":"a","function":{"name":"add","arguments":"{"}}`, `{"index":1,"function":{"arguments":" }"}}`}, one},
		"a new id for each piece": {[]string{
			`{"index":0,"id":"a","function":{"name":"add","arguments":"{"}}`, `{"index":0,"id":"b","function":{"name":"add","arguments":" }"}}`}, one},
		"name in pieces": {[]string{
			`{"index":0,"id":"a","function":{"name":"a"}}`, `{"index":0,"function":{"name":"dd","arguments":"{ }"}}`}, one},
		"name last": {[]string{
			`{"index":0,"id":"a","function":{"arguments":"{ }"}}`, `{"index":0,"function":{"name":"add"}}`}, one},
		"whole call repeated": {[]string{
			`{"index":0,"id":"a","function":{"name":"add","arguments":"{ }"}}`, `{"index":0,"id":"a","function":{"name":"add","arguments":"{ }"}}`}, one},
		"opened with an empty object": {[]string{
			`{"index":0,"id":"a","function":{"name":"add","arguments":"{}"}}`, `{"index":0,"function":{"arguments":"{ }"}}`}, one},
		"an object for arguments": {[]string{`{"id":"a","function":{"name":"add","arguments":{ }}}`}, one},
		"no index and no id": {[]string{
			`{"function":{"name":"add","arguments":"{ }"}}`, `{"id":"null","function":{"name":"add","arguments":"{ }"}}`, `{"function":{"name":"list"}}`},
			[]llm.Call{call("", "add", "{ }"), call("", "add", "{ }"), call("", "list", "{}")}},
		"one id for two calls": {[]string{
			`{"index":0,"id":"lookup:0","function":{"name":"add","arguments":""}}`, `{"index":1,"id":"lookup:0","function":{"name":"add","arguments":""}}`},
			[]llm.Call{call("lookup:0", "add", "{}"), call("lookup:0", "add", "{}")}},
	} {
		t.Run(name, func(t *testing.T) {
			var events []string
			for _, piece := range c.pieces {
				events = append(events, delta(`"tool_calls":[`+piece+`]`))
			}
			reply := ask(t, append(events, stop, "[DONE]")...)
			canned.Want(t, llm.CallsOf(reply.Parts), c.want)
			canned.Want(t, reply.Stop, llm.Finished)
		})
	}
}
