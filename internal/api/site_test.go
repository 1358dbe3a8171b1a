package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/api"
	"halley/internal/app"
	"halley/internal/auth"
	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/task"
	"halley/internal/testkit/standin"
)

const token = "test-token"

// site is the API over the real task service, with a stand-in for the model.
type site struct {
	t       *testing.T
	cfg     *config.Config
	routes  *api.API
	url     string
	leaving chan struct{}
}

func newSite(t *testing.T, script standin.Script) *site {
	t.Parallel()
	model := standin.Start(t, llm.OpenAIChat, standin.Options{}, script)
	env := map[string]string{"HALLEY_HOME": t.TempDir(), "HALLEY_LOCAL_SERVERS": "off"}
	settings := fmt.Sprintf(`
[providers.lab]
api = "openai-chat"
base_url = %q
[models."lab/one"]
context = 200000
input_price = 1.0
output_price = 5.0
[roles]
default = "lab/one"`, model.URL)
	must(t, os.WriteFile(filepath.Join(env["HALLEY_HOME"], "config.toml"), []byte(settings), 0o600))
	cfg, err := config.Load(func(name string) string { return env[name] })
	must(t, err)
	halley, err := app.Open(context.Background(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, halley.Close()) })

	s := &site{t: t, cfg: cfg, leaving: make(chan struct{})}
	halley.Routes.Server, halley.Routes.Spool = s, t.TempDir()
	s.routes = api.New(halley.Routes)
	return s.behind(auth.Bearer(token))
}

// behind returns the same site, reached through another check.
func (s site) behind(check auth.Check) *site {
	server := httptest.NewServer(s.routes.Handler(check))
	s.t.Cleanup(server.Close)
	s.url = server.URL
	return &s
}

func (s *site) Info(context.Context) api.ServerInfo { return api.ServerInfo{Version: "test"} }
func (s *site) Leaving() <-chan struct{}            { return s.leaving }
func (s *site) Farewell() string                    { return api.EndStopped }

func answers() standin.Script { return standin.Steps(standin.Say("Done.")) }

func neverAnswers(request *standin.Request) standin.Reply {
	<-request.Gone
	return standin.Say("Too late.")
}

// open sends a request such as "GET /tasks". A path that ends in "healthz" gets
// no prefix. Headers are pairs of name and value.
func (s *site) open(line, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/healthz") {
		path = api.Prefix + path
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	return response
}

type response struct {
	status int
	header http.Header
	body   string
}

func (s *site) do(line, body string, headers ...string) response {
	s.t.Helper()
	opened := s.open(line, body, headers...)
	defer opened.Body.Close()
	text, err := io.ReadAll(opened.Body)
	must(s.t, err)
	return response{opened.StatusCode, opened.Header, string(text)}
}

// exchange is one row of a table.
type exchange struct {
	line, body string
	status     int
	// contains is a part of the reply's body.
	contains string
}

func (s *site) check(table []exchange, headers ...string) {
	s.t.Helper()
	for _, row := range table {
		got := s.do(row.line, row.body, headers...)
		if got.status != row.status || !strings.Contains(got.body, row.contains) {
			s.t.Errorf("%s %.80q: got %d %.400s, want %d with %q", row.line, row.body, got.status, got.body, row.status, row.contains)
		}
		if got.status < 400 {
			continue
		}
		problem := decode[api.Problem](s.t, got)
		if got.header.Get("Content-Type") != "application/problem+json" || problem.Status != got.status || problem.Code == "" || len(problem.Detail) > 1000 {
			s.t.Errorf("%s: not a short problem: %v %.400s", row.line, got.header, got.body)
		}
	}
}

func (s *site) create(body string, headers ...string) string {
	s.t.Helper()
	got := s.do("POST /tasks", body, headers...)
	if got.status != http.StatusCreated {
		s.t.Fatalf("create: %d %s", got.status, got.body)
	}
	return decode[api.CreatedTask](s.t, got).ID
}

// rest returns how a task stands once it is not running.
func (s *site) rest(id string) task.Result {
	s.t.Helper()
	s.do("GET /tasks/"+id+"/events?until_rest=true", "")
	return decode[task.Result](s.t, s.do("GET /tasks/"+id, ""))
}

const formType = "multipart/form-data; boundary=part"

// form makes a body of formType from pairs of name and content. A name with a
// leading @ is a file's.
func form(pairs ...string) string {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	_ = writer.SetBoundary("part")
	for i := 0; i < len(pairs); i += 2 {
		if name, isFile := strings.CutPrefix(pairs[i], "@"); isFile {
			part, _ := writer.CreateFormFile("file", name)
			_, _ = io.WriteString(part, pairs[i+1])
		} else {
			_ = writer.WriteField(name, pairs[i+1])
		}
	}
	writer.Close()
	return body.String()
}

func decode[T any](t *testing.T, from response) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(from.body), &value); err != nil {
		t.Fatalf("%v in %d %.200s", err, from.status, from.body)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
