package notify_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"halley/internal/checkpoint"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/vault"
)

const owner = "ada"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is an outbox whose clock and timers the test drives.
type world struct {
	*notify.Outbox
	t     *testing.T
	cfg   *config.Config
	db    *store.Store
	vault *vault.Vault
	now   time.Time
}

// settings loads a config.toml, with variables given as NAME=VALUE.
func settings(t *testing.T, text string, variables ...string) (*config.Config, error) {
	env := map[string]string{"HALLEY_HOME": t.TempDir(), vault.KeyringVariable: "off"}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	if err := os.WriteFile(filepath.Join(env["HALLEY_HOME"], "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(func(name string) string { return env[name] })
}

func newWorld(t *testing.T, text string, variables ...string) *world {
	w := &world{t: t, cfg: must(settings(t, text, variables...)), now: time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)}
	w.cfg.Clock = func() time.Time { return w.now }
	w.db = must(store.Open(t.Context(), w.cfg))
	t.Cleanup(func() { w.db.Close() })
	w.vault = vault.Open(w.cfg, w.db)
	w.Outbox = notify.New(w.cfg, w.db, w.vault)
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// job is a task whose log the test writes.
type job struct {
	*world
	claim store.Claim
	to    []string
	seq   int64
}

func (w *world) task(goal string, to ...string) *job {
	id := store.NewID()
	w.check(w.db.Write(w.t.Context(), func(tx store.Tx) error { return tx.CreateTask(w.t.Context(), id, owner, goal, "") }))
	return &job{world: w, claim: must(w.db.Claim(w.t.Context(), id, "node")), to: to}
}

func (j *job) log(body event.Body) {
	j.seq++
	stored := must(j.db.Encode(j.claim.ID, j.seq, event.Draft{Agent: event.Main, Body: body}))
	batch := store.Batch{Seq: j.seq, Events: []event.Event{stored}, Also: func(tx store.Tx) error {
		return j.Observe(j.t.Context(), tx, j.claim.Task, event.Options{To: j.to}, stored)
	}}
	switch body := body.(type) {
	case event.RequestOpened:
		batch.Opened = append(batch.Opened, body)
	case event.RequestSettled:
		batch.Settled = append(batch.Settled, body.ID)
	}
	must(j.db.Append(j.t.Context(), j.claim, batch))
}

func (j *job) write(name, content string) {
	workspace := must(sandbox.OpenWorkspace(j.cfg, j.claim.ID))
	defer workspace.Close()
	must(workspace.WriteFile("outputs/"+name, strings.NewReader(content)))
}

// answer ends the task with files, given as a name and then its content.
func (j *job) answer(text string, files ...string) {
	ended := event.TaskEnded{Status: event.Done, Answer: text}
	for file := range slices.Chunk(files, 2) {
		j.write(file[0], file[1])
		ended.Files = append(ended.Files, file[0])
	}
	if len(files) > 0 {
		ended.Checkpoint = must(checkpoint.Take(j.cfg, j.claim.ID, ""))
	}
	j.log(ended)
}

// pass lets time go by, and handles each timer at its moment.
func (w *world) pass(span time.Duration) {
	end := w.now.Add(span)
	for {
		timers := must(w.db.Timers(w.t.Context(), 1))
		if len(timers) == 0 || timers[0].Due.After(end) {
			w.now = end
			return
		}
		if timers[0].Due.After(w.now) {
			w.now = timers[0].Due
		}
		w.check(w.Deliver(w.t.Context(), timers[0]))
	}
}

func (w *world) list() []notify.Delivery { return must(w.List(w.t.Context(), owner, notify.Filter{})) }

// only returns the one delivery, which must have the status.
func (w *world) only(status notify.Status) notify.Delivery {
	w.t.Helper()
	all := w.list()
	if len(all) != 1 || all[0].Status != status {
		w.t.Fatalf("want one %s delivery, got %+v", status, all)
	}
	return all[0]
}

type received struct {
	path   string
	header http.Header
	body   []byte
}

// payload is spelt out here so that a renamed field fails.
type payload struct {
	ID, Kind, Task, Schedule, Title, Message, Status, Answer, Reason string
	Commands                                                         []string
	Sources                                                          []struct{ URL string }
	Request                                                          struct{ ID, Kind, Summary, Content string }
	Files                                                            []struct {
		Name, Omitted string
		Content       []byte `json:"content_base64"`
	}
}

func (r received) payload() (p payload) {
	if err := json.Unmarshal(r.body, &p); err != nil {
		panic(err)
	}
	return p
}

// receiver is a web server that keeps what it is sent.
type receiver struct {
	URL     string
	mu      sync.Mutex
	got     []received
	respond http.HandlerFunc
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.got = append(r.got, received{request.URL.RequestURI(), request.Header, body})
		respond := r.respond
		r.mu.Unlock()
		if respond != nil {
			respond(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *receiver) answerWith(respond http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.respond = respond
}

func (r *receiver) refuse(status int) {
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

func (r *receiver) want(t *testing.T, count int) []received {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.got) != count {
		t.Fatalf("the server got %d requests, want %d", len(r.got), count)
	}
	return r.got
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.2000q", part, text)
		}
	}
}
