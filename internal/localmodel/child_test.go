//go:build unix

package localmodel

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"halley/internal/config"
)

// TestMain lets the test binary play llama-server, and a Halley that runs one.
func TestMain(m *testing.M) {
	switch os.Getenv("PLAY") {
	case "llama-server":
		playServer()
	case "halley":
		playHalley()
	default:
		m.Run()
	}
}

func playServer() {
	flag := func(name string) string { return os.Args[slices.Index(os.Args, name)+1] }
	var loading sync.Once
	http.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		loading.Do(func() { w.WriteHeader(http.StatusServiceUnavailable) })
		fmt.Fprint(w, "{}")
	})
	http.HandleFunc("/v1/self", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"args": strings.Join(os.Args, " "), "key": os.Getenv("LLAMA_API_KEY")})
	})
	// The answer to /v1/hold ends only when the process does.
	http.HandleFunc("/v1/hold", func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	http.HandleFunc("/v1/crash", func(http.ResponseWriter, *http.Request) { os.Exit(1) })
	panic(http.ListenAndServe(flag("--host")+":"+flag("--port"), nil))
}

func playHalley() {
	manager := New(&config.Config{Home: os.Args[1], Cache: os.Args[2], Getenv: os.Getenv})
	manager.choices = []choice{{id: "good"}}
	server, err := manager.Start(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(server.BaseURL)
	_, _ = io.Copy(io.Discard, os.Stdin)
	manager.Close()
}

func benchWithServer(t *testing.T) (b *bench, self string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	b = newBench(t)
	// Not exec: a wrapper's own child must end too.
	b.script("llama-server", fmt.Sprintf(`PLAY=llama-server '%s' "$@"; exit 1`, self))
	b.list("good", 0, weights[:10])
	b.wantInstalled("good", weights[:10])
	return b, self
}

func (b *bench) start() Server {
	b.t.Helper()
	server, err := b.Start(b.t.Context())
	if err != nil {
		b.t.Fatal(err)
	}
	return server
}

// wantEndedBy checks that the server's process is gone after end.
func wantEndedBy(t *testing.T, baseURL string, end func() error) {
	t.Helper()
	held, err := http.Get(baseURL + "/hold")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Body.Close()
	if err := end(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(held.Body); err == nil {
		t.Error("the server ended its answer in good order")
	}
}

func TestServerRunsOnceOnLoopbackWithAHiddenKey(t *testing.T) {
	b, _ := benchWithServer(t)
	b.cfg.Models = map[string]config.Model{"local/good": {Context: 2048}}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := b.Start(impatient); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled start gave %v", err)
	}
	first := b.child
	server := b.start()
	if b.child != first || server.Models[0].Context != 2048 {
		t.Errorf("started twice, or with the wrong window: %+v", server)
	}
	var self map[string]string
	if err := newProbe(server.BaseURL).get(t.Context(), "/self", &self); err != nil {
		t.Fatal(err)
	}
	wantText(t, self["args"], "--host 127.0.0.1", "--ctx-size 2048", "--jinja", "--chat-template-file")
	if len(server.APIKey) < 20 || self["key"] != server.APIKey || strings.Contains(self["args"], server.APIKey) {
		t.Errorf("the key %q reached the server as %v", server.APIKey, self)
	}
	wantEndedBy(t, server.BaseURL, b.Close)
	if _, err := b.Start(t.Context()); err == nil {
		t.Error("started after Close")
	}
}

func TestServerThatCrashedIsStartedAgain(t *testing.T) {
	b, _ := benchWithServer(t)
	first := b.start()
	_ = newProbe(first.BaseURL).get(t.Context(), "/crash", nil)
	<-b.child.exited
	if b.start().APIKey == first.APIKey {
		t.Error("got the dead server")
	}
}

func TestServerDiesWhenHalleyIsKilled(t *testing.T) {
	b, self := benchWithServer(t)
	halley := exec.Command(self, b.cfg.Home, b.cfg.Cache)
	halley.Env = []string{"PLAY=halley", "PATH=" + b.env["PATH"]}
	_, inErr := halley.StdinPipe()
	out, outErr := halley.StdoutPipe()
	if err := errors.Join(inErr, outErr, halley.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = halley.Process.Kill(), halley.Wait() }()
	baseURL, _ := bufio.NewReader(out).ReadString('\n')
	wantEndedBy(t, strings.TrimSpace(baseURL), halley.Process.Kill)
}

func TestFailureToLoadShowsTheCause(t *testing.T) {
	b := newBench(t)
	_, err := b.Start(t.Context())
	wantText(t, err, "halley setup model")

	b.script("llama-server", "echo 'unknown model architecture' >&2; exit 1")
	b.list("good", 0, weights[:10])
	b.wantInstalled("good", weights[:10])
	_, err = b.Start(t.Context())
	wantText(t, err, "unknown model architecture", "exit status 1", "update it")
}
