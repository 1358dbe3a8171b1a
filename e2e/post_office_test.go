package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// letter is a request that reached a postOffice.
type letter struct {
	Method, Path, Body string
	Header             http.Header
}

// postOffice is a loopback server that keeps every request.
type postOffice struct {
	*httptest.Server
	t *testing.T
	// accepted counts all connections, and open those that have yet to close.
	accepted, open atomic.Int64

	mutex   sync.Mutex
	letters []letter
}

// responder reports whether it has answered a request.
type responder func(http.ResponseWriter, *http.Request) bool

// newPostOffice answers with a receipt where respond is nil or does not answer.
func newPostOffice(t *testing.T, respond responder) *postOffice {
	p := unstartedPostOffice(t, respond)
	p.Start()
	return p
}

func unstartedPostOffice(t *testing.T, respond responder) *postOffice {
	p := &postOffice{t: t}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path == "/drain" {
			return
		}
		p.mutex.Lock()
		p.letters = append(p.letters, letter{r.Method, r.URL.Path, string(body), r.Header})
		p.mutex.Unlock()
		if respond == nil || !respond(w, r) {
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprintf(w, "Receipt for %s.\n", r.URL.Path)
		}
	}))
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			p.accepted.Add(1)
			p.open.Add(1)
		case http.StateClosed, http.StateHijacked:
			p.open.Add(-1)
		}
	}
	t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

func (p *postOffice) host() string { return p.Listener.Addr().String() }

// reachable is the setting that lets tasks reach these servers and no other.
func reachable(offices ...*postOffice) string {
	var hosts []string
	for _, office := range offices {
		hosts = append(hosts, fmt.Sprintf("%q", office.host()))
	}
	return "[network]\nallow_private = [" + strings.Join(hosts, ", ") + "]"
}

func (p *postOffice) received() []letter {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.letters)
}

func (p *postOffice) count(path string) int {
	return len(slices.DeleteFunc(p.received(), func(l letter) bool { return l.Path != path }))
}

// writes lists what was received but for plain reads, in order.
func (p *postOffice) writes() (writes []string) {
	for _, l := range p.received() {
		if l.Method != http.MethodGet {
			writes = append(writes, strings.TrimSpace(l.Method+" "+l.Path+" "+l.Body))
		}
	}
	return writes
}

// drain waits until all that a dead sender had sent is received. Connections
// are accepted in order, so none is still queued once a new one is answered.
func (p *postOffice) drain() {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(p.URL + "/drain")
	must(p.t, err)
	must(p.t, response.Body.Close())
	eventually(p.t, "a dead server's connections to close", func() bool { return p.open.Load() == 0 })
}
