package egress

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"halley/internal/config"
)

// site is a server that counts the connections made to it.
type site struct {
	*httptest.Server
	connections atomic.Int32
}

func (s *site) address() string { return s.Listener.Addr().String() }

func serve(t *testing.T, start func(*httptest.Server), handler http.HandlerFunc) *site {
	s := &site{Server: httptest.NewUnstartedServer(handler)}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

var plain, secure = (*httptest.Server).Start, (*httptest.Server).StartTLS

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

// newGuard makes a guard that knows the given names and asks no resolver.
func newGuard(t *testing.T, network config.Network, names map[string][]string) *Guard {
	t.Helper()
	guard, err := New(&config.Config{Network: network})
	if err != nil {
		t.Fatal(err)
	}
	guard.lookup = func(_ context.Context, _, host string) (found []netip.Addr, err error) {
		for _, address := range names[host] {
			found = append(found, netip.MustParseAddr(address))
		}
		if found == nil {
			err = &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
		}
		return found, err
	}
	return guard
}

func get(guard *Guard, url string) (string, error) {
	response, err := guard.Client().Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func wantBody(t *testing.T, guard *Guard, url, want string) {
	t.Helper()
	if body, err := get(guard, url); body != want || err != nil {
		t.Errorf("GET %s gave %q, %v; want %q", url, body, err, want)
	}
}

func TestARefusedServerIsNeverDialled(t *testing.T) {
	closed := serve(t, plain, hello)
	open := serve(t, plain, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, closed.URL, http.StatusFound) })
	_, port, _ := net.SplitHostPort(closed.address())
	guard := newGuard(t, config.Network{AllowPrivate: []string{open.address()}}, map[string][]string{"site.test": {"127.0.0.1"}})

	for _, url := range []string{closed.URL, open.URL, "http://site.test:" + port, "http://localhost:" + port} {
		_, err := get(guard, url)
		if _, refused := errors.AsType[*RefusedError](err); !refused {
			t.Errorf("GET %s gave %v, want a refusal", url, err)
		}
	}
	if open.connections.Load() != 1 || closed.connections.Load() != 0 {
		t.Errorf("the allowed server had %d connections and the refused one %d", open.connections.Load(), closed.connections.Load())
	}
}

func TestTheAddressThatWasCheckedIsDialled(t *testing.T) {
	server := serve(t, plain, hello)
	_, port, _ := net.SplitHostPort(server.address())
	guard := newGuard(t, config.Network{AllowPrivate: []string{server.address()}}, map[string][]string{"site.test": {"127.0.0.2", "127.0.0.1"}})
	connect := guard.connect
	guard.connect = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != server.address() {
			t.Errorf("dialled %s", address)
			return nil, errors.New("not the server")
		}
		return connect(ctx, network, address)
	}
	wantBody(t, guard, "http://site.test:"+port, "hello")
}

func TestAHostOffTheListIsNotLookedUp(t *testing.T) {
	guard := newGuard(t, config.Network{Mode: "allowlist", Allow: []string{"site.test"}}, nil)
	guard.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		t.Errorf("looked up %s", host)
		return nil, errors.New("no lookup")
	}
	_, err := get(guard, "http://other.test/")
	wantError(t, err, "not on the list")
}

func TestASilentAddressCostsOnlyItsHeadStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, live := netip.MustParseAddrPort("[2001:db8::1]:80"), netip.MustParseAddrPort("192.0.2.1:80")
		near, _ := net.Pipe()
		connect := func(ctx context.Context, _, address string) (net.Conn, error) {
			if address == live.String() {
				return near, nil
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}
		start := time.Now()
		conn, err := dialFirst(t.Context(), connect, []netip.AddrPort{silent, live})
		if conn != near || err != nil || time.Since(start) != headStart {
			t.Errorf("got %v, %v after %v", conn, err, time.Since(start))
		}
	})
}

func TestCAFileAddsAnAuthority(t *testing.T) {
	server := serve(t, secure, hello)
	network := config.Network{AllowPrivate: []string{server.address()}}
	_, err := get(newGuard(t, network, nil), server.URL)
	wantError(t, err, "certificate")

	network.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	guard := newGuard(t, network, nil)
	_, err = get(guard, server.URL)
	wantError(t, err, "network.ca_file")

	if err := os.WriteFile(network.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	wantBody(t, guard, server.URL, "hello")
}

func TestAProxyIsAskedOnlyForWhatTheRulesAllow(t *testing.T) {
	// This proxy answers by itself and passes nothing on.
	var asked atomic.Int32
	proxy := serve(t, plain, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if r.Method == http.MethodConnect {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		fmt.Fprint(w, r.URL, " ", r.Header.Get("Proxy-Authorization"))
	})
	wiki := serve(t, plain, hello)
	_, port, _ := net.SplitHostPort(wiki.address())
	const public = "93.184.215.14"
	guard := newGuard(t,
		config.Network{Proxy: "http://a:b@" + proxy.address(), Mode: "open", Allow: []string{"far.test", "gone.test"}, AllowPrivate: []string{wiki.address(), "gone.test"}},
		map[string][]string{"site.test": {public}, "inner.test": {"192.0.2.2"}, "mixed.test": {public, "192.0.2.2"}, "wiki.test": {public, "127.0.0.1"}})
	connect := guard.connect
	guard.connect = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != proxy.address() && address != wiki.address() {
			t.Errorf("would dial %s", address)
			return nil, errors.New("not a server of the test")
		}
		return connect(ctx, network, address)
	}
	wantBody(t, guard, wiki.URL, "hello")
	wantBody(t, guard, "http://wiki.test:"+port, "hello")

	for url, want := range map[string]string{
		"http://inner.test/":   "network.allow_private",
		"https://inner.test/":  "network.allow_private",
		"http://mixed.test/":   "network.allow_private",
		"http://unknown.test/": `adding "unknown.test" to network.allow`,
		"http://gone.test/":    "no such host",
		proxy.URL:              "this machine",
	} {
		_, err := get(guard, url)
		wantError(t, err, want)
	}
	if asked.Load() != 0 {
		t.Errorf("the proxy had %d requests that should have been refused", asked.Load())
	}
	wantBody(t, guard, "http://site.test/a", "http://site.test/a Basic YTpi")
	wantBody(t, guard, "http://far.test/", "http://far.test/ Basic YTpi")
	_, err := get(guard, "https://site.test/")
	wantError(t, err, "the proxy in network.proxy answered 407")
}

func TestProxyVariablesHaveNoEffect(t *testing.T) {
	proxy, server := serve(t, plain, http.NotFound), serve(t, plain, hello)
	t.Setenv("HTTP_PROXY", proxy.URL)
	_, port, _ := net.SplitHostPort(server.address())
	guard := newGuard(t, config.Network{AllowPrivate: []string{server.address(), proxy.address()}}, map[string][]string{"site.test": {"127.0.0.1"}})
	wantBody(t, guard, "http://site.test:"+port, "hello")
}
