package wire_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
)

// BenchmarkRequest writes and sends a history of 100 steps with 2 KB results.
func BenchmarkRequest(b *testing.B) {
	var turns [][]llm.Part
	for step := range 100 {
		calls := canned.Calls(fmt.Sprint("call_", step))
		results := canned.Results(calls)
		results[0].Result.Text = strings.Repeat("a line of an output\n", 100)
		turns = append(turns, calls, results)
	}
	for _, v := range formats {
		b.Run(string(v.api), func(b *testing.B) {
			client, request := v.adapter((&canned.Host{Status: http.StatusServiceUnavailable}).Endpoint(v.dialect)), v.request(turns...)
			request.Tools = tools
			for b.Loop() {
				canned.WantFailure(b, client, request, llm.Transient)
			}
		})
	}
}
