//go:build unix

package localmodel

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"halley/internal/config"
)

// bench is a Manager on an imagined machine, with a hub on loopback.
type bench struct {
	*Manager
	t        *testing.T
	env      map[string]string
	progress strings.Builder

	mu    sync.Mutex
	files map[string][]byte
	// asked notes each request as "name range".
	asked []string
	// meddle may answer in the hub's place, and reports whether it did.
	meddle func(w http.ResponseWriter, r *http.Request, content []byte) bool
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, files: map[string][]byte{}}
	hub := httptest.NewServer(b)
	t.Cleanup(hub.Close)
	b.env = map[string]string{"HF_ENDPOINT": hub.URL + "/", "HALLEY_LLAMA_RELEASES": hub.URL, "HALLEY_LOCAL_SERVERS": "off", "PATH": t.TempDir()}
	b.Manager = New(&config.Config{Home: t.TempDir(), Cache: t.TempDir(), Getenv: func(name string) string { return b.env[name] }})
	b.choices = nil
	b.memory = func() uint64 { return 16 * gigabyte }
	b.freeDisk = func(string) (int64, error) { return gigabyte, nil }
	t.Cleanup(func() { b.Close() })
	return b
}

func (b *bench) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	name := path.Base(r.URL.Path)
	b.asked = append(b.asked, strings.TrimSpace(name+" "+r.Header.Get("Range")))
	content, ok := b.files[r.URL.Path]
	if !ok {
		w.WriteHeader(http.StatusForbidden)
	} else if b.meddle == nil || !b.meddle(w, r, content) {
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

func (b *bench) requests() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.asked, ", ")
}

func (b *bench) serve(folder, name string, content []byte) remoteFile {
	b.files[folder+"/"+name] = content
	return remoteFile{name, int64(len(content)), fmt.Sprintf("%x", sha256.Sum256(content))}
}

// list adds a model to the end of the list, and to the hub.
func (b *bench) list(id string, memory uint64, content []byte) {
	file := b.serve("/maker/"+id+"/resolve/rev-"+id, id+".gguf", content)
	b.choices = append(b.choices, choice{id: id, context: 8192, small: true, temperature: "0.2", template: smolTemplate,
		sources: []source{{repository: "maker/" + id, revision: "rev-" + id, memory: memory, files: []remoteFile{file}}}})
}

func (b *bench) withhold(id string) {
	delete(b.files, "/maker/"+id+"/resolve/rev-"+id+"/"+id+".gguf")
}

// script puts a shell script on the PATH.
func (b *bench) script(name, text string) {
	b.t.Helper()
	if err := os.WriteFile(filepath.Join(b.env["PATH"], name), []byte("#!/bin/sh\n"+text+"\n"), 0o755); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) install() error { return b.Install(b.t.Context(), &b.progress) }

func (b *bench) wantInstalled(id string, content []byte) {
	b.t.Helper()
	if err := b.install(); err != nil {
		b.t.Fatalf("%v\n%s", err, b.progress.String())
	}
	model, ok := b.Installed()
	if !ok || model.Name() != "local/"+id {
		b.t.Fatalf("installed %q, want %s\n%s", model.ID, id, b.progress.String())
	}
	if got, _ := os.ReadFile(b.weights(choice{id: id})); !bytes.Equal(got, content) {
		b.t.Errorf("the weights of %s are not what was served", id)
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is not in:\n%v", part, got)
		}
	}
}
