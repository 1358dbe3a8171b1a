package wire_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
	"halley/internal/testkit/standin"
)

func saying(message string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, message) }

func TestFailuresAreClassified(t *testing.T) {
	cases := []struct {
		name   string
		status int
		body   string
		want   llm.Failure
	}{
		{"overload", 529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, llm.Transient},
		{"a proxy's page", 502, "<html>Bad gateway</html>", llm.Transient},
		{"a model still loading", 503, saying("Loading model"), llm.Transient},
		{"rate limit", 429, saying("Rate limit reached. Reduce the length of the messages or wait."), llm.RateLimited},
		{"OpenAI's quota", 429, `{"error":{"message":"You exceeded your current quota","code":"insufficient_quota"}}`, llm.OutOfQuota},
		{"Google's minute", 429, `[{"error":{"code":429,"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"GenerateRequestsPerMinute"}]}]}}]`, llm.RateLimited},
		{"Google's day", 429, `{"error":{"code":429,"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]}]}}`, llm.OutOfQuota},
		{"Anthropic's credit", 400, saying("Your credit balance is too low to access the Anthropic API."), llm.OutOfQuota},
		{"DeepSeek's balance", 402, saying("Insufficient Balance"), llm.OutOfQuota},
		{"xAI's credit", 403, `{"code":"denied","error":"Your team doesn't have any credits yet."}`, llm.OutOfQuota},
		{"bad key", 401, `{"detail":"Unauthorized"}`, llm.BadKey},
		{"Google's bad key", 400, saying("API key not valid. Please pass a valid API key."), llm.BadKey},
		{"unknown model", 404, `{"error":"model 'x' not found"}`, llm.NoSuchModel},
		{"OpenRouter's unknown model", 400, saying("x is not a valid model ID"), llm.NoSuchModel},
		{"Groq's bad call", 400, `{"error":{"code":"tool_use_failed","message":"Failed","failed_generation":"credit balance"}}`, llm.BadCall},
		{"llama.cpp's bad call", 500, saying("Failed to parse tool call arguments as JSON"), llm.BadCall},
		{"bad field", 400, saying("Unknown parameter: 'x'."), llm.Invalid},
		{"overload in a stream", 200, `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, llm.Transient},
		{"rate limit in a stream", 200, "event: error\ndata: " + `{"code":"rate_limit_exceeded","message":"Slow down"}`, llm.RateLimited},
		{"quota in a stream", 200, `data: {"error":{"code":402,"message":"Pay"}}`, llm.OutOfQuota},
		{"overflow in a stream", 200, `data: {"type":"error","code":"context_length_exceeded","message":"Too long"}`, llm.Overflow},
		{"bad key in a plain 200", 200, `{"error":{"code":401,"message":"No"}}`, llm.BadKey},
	}
	each(t, formats, func(t *testing.T, v vendor) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				host := &canned.Host{Status: c.status, Body: c.body}
				failure := canned.WantFailure(t, v.adapter(host.Endpoint("")), v.request(), c.want)
				canned.Want(t, failure.Status, c.status)
				canned.Want(t, host.Requests, 1)
			})
		}
	})
}

func TestOverflowInEveryWordingGivesTheWindow(t *testing.T) {
	for _, body := range []string{
		`{"error":{"code":400,"type":"exceed_context_size_error","message":"too big","n_prompt_tokens":9000,"n_ctx":8192}}`,
		saying("request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"),
		saying("prompt is too long: 9000 tokens > 8192 maximum"),
		saying("input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192, decrease input length"),
		saying("This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."),
		saying("Input tokens exceed the configured limit of 8192 tokens."),
		saying("The input token count (9000) exceeds the maximum number of tokens allowed (8192)."),
		saying("The prompt (length 9000) is longer than the maximum model length of 8192."),
		`{"object":"error","message":"Prompt contains 9000 tokens, too large for model with 8192 maximum context length"}`,
		`{"error":"This model's maximum prompt length is 8192 but the request contains 9000 tokens."}`,
		`{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long: 9000 tokens > 8192 maximum"}}}`,
	} {
		host, v := &canned.Host{Status: http.StatusBadRequest, Body: body}, formats[0]
		if failure := canned.WantFailure(t, v.adapter(host.Endpoint("")), v.request(), llm.Overflow); failure.Window != 8192 {
			t.Errorf("the window is %d in %s", failure.Window, body)
		}
	}
}

func TestEachVendorsOwnRefusalsAreUnderstood(t *testing.T) {
	each(t, vendors, func(t *testing.T, v vendor) {
		server := standin.Start(t, v.api, standin.Options{Dialect: v.dialect, Key: "a-test-key", Models: []string{v.model}, Context: 100}, standin.Steps(standin.Say("Hi.")))
		endpoint, request := server.Endpoint(), v.request()
		request.System = strings.Repeat("long ", 1000)
		canned.WantFailure(t, v.adapter(endpoint), request, llm.Overflow)
		request.Model.ID = "retired"
		canned.WantFailure(t, v.adapter(endpoint), request, llm.NoSuchModel)
		endpoint.APIKey = "another-key"
		canned.WantFailure(t, v.adapter(endpoint), v.request(), llm.BadKey)
	})
}

func TestOnlyAFailedDialIsUnreachable(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		for operation, want := range map[string]llm.Failure{"dial": llm.Unreachable, "read": llm.Transient} {
			endpoint, attempts := (&canned.Host{}).Endpoint(""), 0
			endpoint.HTTP.Transport = transport(func(*http.Request) (*http.Response, error) {
				attempts++
				return nil, &net.OpError{Op: operation, Net: "tcp", Err: errors.New("refused")}
			})
			canned.Want(t, canned.WantFailure(t, v.adapter(endpoint), v.request(), want).Status, 0)
			canned.Want(t, attempts, 1)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		for _, c := range []struct {
			header  http.Header
			body    string
			wait    time.Duration
			failure llm.Failure
		}{
			{http.Header{"Retry-After": {"7"}}, "", 7 * time.Second, llm.RateLimited},
			{http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, "", 250 * time.Millisecond, llm.RateLimited},
			{http.Header{"Retry-After": {"864000"}}, saying("Too many requests"), 240 * time.Hour, llm.OutOfQuota},
			{http.Header{"Retry-After": {"Mon, 01 Jan 2001 00:00:00 GMT"}}, "", 0, llm.RateLimited},
			{http.Header{"Retry-After": {"-3"}}, "", 0, llm.RateLimited},
			{nil, `{"error":{"message":"Wait","details":[{},{"retryDelay":"34s"}]}}`, 34 * time.Second, llm.RateLimited},
			{nil, saying("Please try again in 1m2.5s."), 62500 * time.Millisecond, llm.RateLimited},
		} {
			host := &canned.Host{Status: http.StatusTooManyRequests, Header: c.header, Body: c.body}
			canned.Want(t, canned.WantFailure(t, v.adapter(host.Endpoint("")), v.request(), c.failure).RetryAfter, c.wait)
		}
	})
}

func TestMessageIsOnePrintableLineWithoutTheKey(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		host := &canned.Host{Status: http.StatusUnauthorized, Body: `{"error":{"message":"Bad key\n\u001b[2J secret-key-1"}}`}
		endpoint := host.Endpoint("")
		endpoint.APIKey = "secret-key-1"
		canned.Want(t, canned.WantFailure(t, v.adapter(endpoint), v.request(), llm.BadKey).Message, "Bad key [2J [key]")
	})
}

func TestBadEndpointSendsNothing(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		host := &canned.Host{}
		endpoint := host.Endpoint("")
		endpoint.APIKey = "two\nlines"
		canned.WantFailure(t, v.adapter(endpoint), v.request(), llm.BadKey)
		endpoint.BaseURL = ""
		canned.WantFailure(t, v.adapter(endpoint), v.request(), llm.Invalid)
		canned.Want(t, host.Requests, 0)
	})
}

func TestEnvironmentIsNotRead(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID", "GEMINI_API_KEY", "GOOGLE_API_KEY"} {
		t.Setenv(name, "from-the-environment")
	}
	each(t, formats, func(t *testing.T, v vendor) {
		host := &canned.Host{Status: http.StatusUnauthorized}
		canned.WantFailure(t, v.adapter(host.Endpoint("")), v.request(), llm.BadKey)
		if sent := fmt.Sprint(host.Request.URL, host.Request.Header); strings.Contains(sent, "from-the-environment") || strings.Contains(sent, "Bearer") {
			t.Errorf("sent %s", sent)
		}
	})
}
