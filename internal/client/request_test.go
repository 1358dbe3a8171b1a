package client_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"halley/internal/api"
	"halley/internal/app/instance"
	"halley/internal/client"
	"halley/internal/config"
	"halley/internal/task"
)

// faultyServer returns a client of a server that picks up the line, and treats
// each request as handle does. It also counts the requests.
func faultyServer(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, nth int32)) (*client.Client, *atomic.Int32) {
	// A test's own folder has a name too long for a socket.
	folder, err := os.MkdirTemp("", "home")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	cfg := &config.Config{Home: folder}
	socket := instance.Of(cfg).Socket()
	must(t, os.Mkdir(filepath.Dir(socket), 0o700))
	listener, err := net.Listen("unix", socket)
	must(t, err)

	var requests atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/control/line", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { handle(w, r, requests.Add(1)) })
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })

	c, err := client.Connect(t.Context(), cfg, client.Options{})
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return c, &requests
}

func hangUp(http.ResponseWriter, *http.Request, int32) { panic(http.ErrAbortHandler) }

func TestChangeWithoutAReplyIsNotSentAgain(t *testing.T) {
	c, requests := faultyServer(t, hangUp)
	_, err := c.Create(t.Context(), task.Spec{Goal: "Go."})
	if wantError(t, err, "halley tasks"); requests.Load() != 1 {
		t.Errorf("sent %d times", requests.Load())
	}
}

func TestChangeThatALeavingServerRefusedIsSentAgainWhole(t *testing.T) {
	c, _ := faultyServer(t, func(w http.ResponseWriter, r *http.Request, nth int32) {
		if nth == 1 {
			api.Leaving().Write(w)
			return
		}
		if _, header, err := r.FormFile(api.FilePart); err != nil || header.Size != 7 {
			t.Errorf("the file: %v, %v", header, err)
		}
		_, _ = io.WriteString(w, `{"id": "second"}`)
	})
	if id := create(t, c, upload("a", "content")); id != "second" {
		t.Errorf("got %q", id)
	}
}

func TestServerThatKeepsFailingIsGivenUpOn(t *testing.T) {
	for name, handle := range map[string]func(http.ResponseWriter, *http.Request, int32){
		"no reply":     hangUp,
		"torn streams": func(w http.ResponseWriter, _ *http.Request, _ int32) { _, _ = io.WriteString(w, "id: 1\ndata: {\"se") },
	} {
		c, requests := faultyServer(t, handle)
		err := c.Follow(t.Context(), "id", client.FollowOptions{}, func(update task.Update) error {
			t.Errorf("%s: got %+v", name, update)
			return nil
		})
		if wantError(t, err, "keeps failing", "server.log"); requests.Load() < 2 || requests.Load() > 10 {
			t.Errorf("%s: sent %d times", name, requests.Load())
		}
	}
}
