package schedule_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"halley/internal/api"
	"halley/internal/app"
	"halley/internal/auth"
	"halley/internal/capability/schedule"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/sandbox"
	"halley/internal/task"
	"halley/internal/testkit/pgtest"
	"halley/internal/testkit/rig"
	"halley/internal/testkit/standin"
)

const (
	token = "token-of-the-owner"
	day   = 24 * time.Hour
	week  = 7 * day
)

func TestMain(m *testing.M) {
	if sandbox.IsGuest(os.Args) {
		os.Exit(sandbox.GuestMain())
	}
	m.Run()
}

// epoch is a Monday.
var epoch = time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)

// world is a whole Halley behind its API, on a clock that only the test moves.
type world struct {
	*testing.T
	*app.App
	cfg     *config.Config
	handler http.Handler
	now     atomic.Int64
	model   *standin.Server
	// site is the one private server that tasks may reach, and pages its routes.
	site  *httptest.Server
	pages *http.ServeMux
	// inbox is where notifications go, unless refusing is set.
	inbox    *httptest.Server
	refusing atomic.Bool
	mutex    sync.Mutex
	received []string
}

// onBothDatabases runs a test on SQLite and on PostgreSQL.
func onBothDatabases(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { test(t, "") })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, fmt.Sprintf("[store]\nurl = %q\n", pgtest.URL(t))) })
}

func newWorld(t *testing.T, script standin.Script, settings ...string) *world {
	w := &world{T: t, pages: http.NewServeMux(), model: standin.Start(t, llm.Anthropic, standin.Options{}, script)}
	w.now.Store(epoch.UnixMicro())
	w.site, w.inbox = httptest.NewServer(w.pages), httptest.NewServer(http.HandlerFunc(w.receive))
	t.Cleanup(w.site.Close)
	t.Cleanup(w.inbox.Close)
	root := t.TempDir()
	env := map[string]string{"HOME": root, "HALLEY_HOME": filepath.Join(root, "home"), "HALLEY_LOCAL_SERVERS": "off", "LAB_KEY": "key", "PATH": os.Getenv("PATH")}
	text := rig.Provider("lab", w.model, 200_000) + strings.Join(settings, "\n") +
		fmt.Sprintf("\n[network]\nallow_private = [%q]\n[notify]\nto = [%q]\n", w.site.Listener.Addr(), w.inbox.URL)
	if !strings.Contains(text, "[roles]") {
		text += "[roles]\ndefault = \"lab/large\"\n"
	}
	w.must(os.Mkdir(env["HALLEY_HOME"], 0o700))
	w.must(os.WriteFile(filepath.Join(env["HALLEY_HOME"], "config.toml"), []byte(text), 0o600))
	var err error
	w.cfg, err = config.Load(func(name string) string { return env[name] })
	w.must(err)
	w.cfg.Clock = w.clock
	w.open()
	t.Cleanup(func() { w.must(w.Close()) })
	return w
}

func (w *world) clock() time.Time { return time.UnixMicro(w.now.Load()).UTC() }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

type server struct{ api.Server }

func (server) Info(context.Context) api.ServerInfo { return api.ServerInfo{} }

func (w *world) open() {
	opened, err := app.Open(context.Background(), w.cfg)
	w.must(err)
	w.App = opened
	w.Routes.Server, w.Routes.Spool = server{}, w.TempDir()
	w.handler = api.New(w.Routes).Handler(auth.Bearer(token))
}

// downFor stops Halley, and starts it again that much later.
func (w *world) downFor(d time.Duration) {
	w.Helper()
	w.must(w.Close())
	w.now.Add(d.Microseconds())
	w.open()
	w.settle()
}

// pass moves the clock, and returns when nothing more would happen.
func (w *world) pass(d time.Duration) {
	w.Helper()
	w.tick(d)
	w.settle()
}

func (w *world) tick(d time.Duration) {
	w.now.Add(d.Microseconds())
	w.Store.RingTimers()
}

func (w *world) settle() {
	w.Helper()
	w.until("all work is done", func() bool {
		return w.count("SELECT (SELECT COUNT(*) FROM timers WHERE due <= $1) + (SELECT COUNT(*) FROM tasks WHERE status = 'running')", w.now.Load()) == 0
	})
}

func (w *world) count(query string, args ...any) (count int) {
	w.Helper()
	w.must(w.Store.Reader().QueryRow(query, args...).Scan(&count))
	return count
}

// until asks the store, since a timer that has been handled gives no signal.
func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); <-time.After(5 * time.Millisecond) {
		if time.Now().After(limit) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (w *world) receive(response http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	if w.refusing.Load() {
		response.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.received = append(w.received, string(body))
}

// told counts the notifications that have all of the parts.
func (w *world) told(parts ...string) (count int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, body := range w.received {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(body, part) }) {
			count++
		}
	}
	return count
}

type object = map[string]any

// call sends the owner's request, such as "GET /schedules", and wants a status.
func (w *world) call(route string, body any, status int) []byte {
	w.Helper()
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	return w.send(route, http.Header{"Authorization": {"Bearer " + token}}, text, status)
}

func (w *world) send(route string, header http.Header, body []byte, status int) []byte {
	w.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, response := httptest.NewRequest(method, api.Prefix+path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header = header
	if w.handler.ServeHTTP(response, request); response.Code != status {
		w.Fatalf("%s: got %d, want %d: %s", route, response.Code, status, response.Body)
	}
	return response.Body.Bytes()
}

func decode[T any](w *world, text []byte) (value T) {
	w.Helper()
	w.must(json.Unmarshal(text, &value))
	return value
}

// add stores a schedule for Mondays at 9:00 UTC, unless fields say otherwise.
func (w *world) add(fields object) string {
	w.Helper()
	body := object{"goal": "Write the weekly report", "cron": "0 9 * * MON", "zone": "UTC"}
	for name, value := range fields {
		body[name] = value
	}
	return decode[schedule.Schedule](w, w.call("POST /schedules", body, http.StatusCreated)).ID
}

func (w *world) schedule(id string) schedule.Schedule {
	w.Helper()
	return decode[schedule.Schedule](w, w.call("GET /schedules/"+id, nil, http.StatusOK))
}

// runs returns a schedule's history, the oldest first, and wants those statuses.
func (w *world) runs(id string, want ...event.Status) []schedule.Run {
	w.Helper()
	runs := decode[api.RunList](w, w.call("GET /schedules/"+id+"/runs", nil, http.StatusOK)).Runs
	slices.Reverse(runs)
	if !slices.EqualFunc(runs, want, func(run schedule.Run, status event.Status) bool { return run.Status == status }) {
		w.Fatalf("got runs %+v, want %v", runs, want)
	}
	return runs
}

func (w *world) start(fields object) string {
	w.Helper()
	id := decode[api.CreatedTask](w, w.call("POST /tasks", fields, http.StatusCreated)).ID
	w.settle()
	return id
}

func (w *world) task(id string, want event.Status) task.Result {
	w.Helper()
	result := decode[task.Result](w, w.call("GET /tasks/"+id, nil, http.StatusOK))
	if result.Status != want {
		w.Fatalf("task is %s, want %s: %+v", result.Status, want, result)
	}
	return result
}

// decide settles a task's one request, and returns that.
func (w *world) decide(id, verb, text string) task.Request {
	w.Helper()
	requests := w.task(id, event.Waiting).Requests
	w.equal("open requests", len(requests), 1)
	w.call("POST /requests/"+requests[0].ID+"/"+verb, object{"text": text}, http.StatusOK)
	w.settle()
	return requests[0]
}

func (w *world) log(id string) string {
	var log strings.Builder
	row, err := w.Store.FindTask(w.Context(), auth.Owner, id)
	w.must(err)
	w.must(w.Store.Events(w.Context(), id, 0, row.Seq, func(e event.Event) error {
		_, err := log.Write(e.Data)
		return err
	}))
	return log.String()
}

// prompt is the beginning of the newest conversation.
func (w *world) prompt() string {
	requests := w.model.Requests()
	return requests[len(requests)-1].Turns[0].All()
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// echoing makes the calls in turn, and answers with all of their results.
func echoing(calls ...standin.Reply) standin.Script {
	return func(request *standin.Request) standin.Reply {
		if step := request.Step(); step < len(calls) {
			return calls[step]
		}
		answer := "Done."
		for _, turn := range request.Turns {
			for _, result := range turn.Results {
				answer += "\n" + result.Text
			}
		}
		return standin.Say(answer)
	}
}

func bash(command string) standin.Reply { return standin.Use("bash", standin.Args{"command": command}) }
