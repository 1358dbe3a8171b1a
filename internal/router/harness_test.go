package router

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/localmodel"
)

// twoLabs has providers that exist only in a wire's memory.
const twoLabs = `
[providers.a]
api = "openai-chat"
base_url = "https://a.invalid/v1"
api_key_env = "A_KEY"
[providers.b]
api = "openai-chat"
base_url = "https://b.invalid/v1"
[models."a/one"]
input_price = 2
output_price = 10
max_output = 1000
[models."b/two"]
input_price = 1
output_price = 5
`

type fakeLocal struct {
	servers        []localmodel.Server
	own            localmodel.Server
	startErr       error
	probes, starts int
}

func (f *fakeLocal) Running(context.Context) []localmodel.Server { f.probes++; return f.servers }

func (f *fakeLocal) Installed() (llm.Model, bool) {
	if len(f.own.Models) == 0 {
		return llm.Model{}, false
	}
	return f.own.Models[0], true
}

func (f *fakeLocal) Start(context.Context) (localmodel.Server, error) {
	f.starts++
	return f.own, f.startErr
}

func localServer(provider string, ids ...string) localmodel.Server {
	server := localmodel.Server{Provider: provider, Dialect: provider, BaseURL: "http://" + provider + ".invalid/v1"}
	for _, id := range ids {
		server.Models = append(server.Models, llm.Model{Provider: provider, ID: id, Context: 16384, MaxOutput: 2048, Local: true})
	}
	return server
}

// newRouter takes variables as "NAME=value".
func newRouter(t *testing.T, settings string, variables ...string) (*Router, *fakeLocal) {
	t.Helper()
	env := map[string]string{"HALLEY_HOME": t.TempDir()}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	if err := os.WriteFile(filepath.Join(env["HALLEY_HOME"], "config.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	local := &fakeLocal{}
	return New(cfg, local), local
}

// answer is a provider's response in the OpenAI chat format.
type answer func(*http.Request) (*http.Response, error)

// wire answers requests in memory, so that tests can run on a virtual clock.
type wire struct {
	mu       sync.Mutex
	began    time.Time
	scripts  map[string][]answer
	arrivals []arrival
}

type arrival struct {
	host, authorization string
	at                  time.Duration
	body                gjson.Result
}

// connect gives each provider its answers in order. The last one is repeated.
func connect(r *Router, scripts map[string][]answer) *wire {
	w := &wire{began: time.Now(), scripts: scripts}
	r.transport = func() (http.RoundTripper, error) { return w, nil }
	return w
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	host := strings.TrimSuffix(request.URL.Host, ".invalid")
	w.mu.Lock()
	w.arrivals = append(w.arrivals, arrival{host, request.Header.Get("Authorization"), time.Since(w.began), gjson.ParseBytes(body)})
	script := w.scripts[host]
	if len(script) > 1 {
		w.scripts[host] = script[1:]
	}
	w.mu.Unlock()
	return script[0](request)
}

func (w *wire) hosts() string {
	var hosts []string
	for _, arrival := range w.arrivals {
		hosts = append(hosts, arrival.host)
	}
	return strings.Join(hosts, " ")
}

// respond takes headers as names and values in turn.
func respond(status int, body string, headers ...string) answer {
	return func(request *http.Request) (*http.Response, error) {
		header := http.Header{}
		for i := 0; i < len(headers); i += 2 {
			header.Set(headers[i], headers[i+1])
		}
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: request}, nil
	}
}

func refuse(status int, message string, headers ...string) answer {
	return respond(status, fmt.Sprintf(`{"error":{"message":%q}}`, message), headers...)
}

func delta(text string) string {
	return fmt.Sprintf(`data: {"choices":[{"index":0,"delta":{"content":%q}}]}`+"\n\n", text)
}

func ending(usage string) string {
	return `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":` + usage + "}\n\ndata: [DONE]\n\n"
}

func used(prompt int) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":10}`, prompt)
}

func say(text string, headers ...string) answer {
	return respond(http.StatusOK, delta(text)+ending(used(100)), headers...)
}

// trickle sends the first chunk at once, then the others one pause apart, and
// keeps the stream open.
func trickle(pause time.Duration, chunks ...string) answer {
	return func(request *http.Request) (*http.Response, error) {
		body, writer := io.Pipe()
		ctx := request.Context()
		context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
		go func() {
			for _, chunk := range chunks {
				_, _ = io.WriteString(writer, chunk)
				select {
				case <-time.After(pause):
				case <-ctx.Done():
					return
				}
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: body, Request: request}, nil
	}
}

// asking is a job whose one user turn is the text.
func asking(t *testing.T, r *Router, text string, names ...string) Job {
	t.Helper()
	job := Job{Request: func(model llm.Model) (llm.Request, error) {
		return llm.Request{Model: model, Messages: []llm.Message{{Role: llm.User, Parts: []llm.Part{llm.Text(text)}}}}, nil
	}}
	for _, name := range names {
		job.Models = append(job.Models, pinned(t, r, name))
	}
	return job
}

func pinned(t *testing.T, r *Router, name string) llm.Model {
	t.Helper()
	chain, err := r.Chain(t.Context(), "default", name)
	if err != nil {
		t.Fatal(err)
	}
	return chain[0]
}

func wantReply(t *testing.T, r *Router, job Job, text string) Outcome {
	t.Helper()
	outcome, err := r.Complete(t.Context(), job)
	if got := llm.TextOf(outcome.Reply.Parts); err != nil || got != text {
		t.Fatalf("got %q and error %v, want %q", got, err, text)
	}
	return outcome
}

func wantError[E error](t *testing.T, err error, phrases ...string) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got error %v (%T), want a %T", err, err, typed)
	}
	wantPhrases(t, err.Error(), phrases...)
	return typed
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q lacks %q", text, phrase)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantUSD(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("%s: got $%v, want $%v", what, got, want)
	}
}

func wantBetween(t *testing.T, what string, got, least, most time.Duration) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want from %v to %v", what, got, least, most)
	}
}
