package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/config"
	"halley/internal/store"
	"halley/internal/tool"
	"halley/internal/vault"
)

const token = "Quince-4410/token+x"

var origin = Origin{Owner: "me", Task: "task1", Call: "c1"}

type fixedSecrets []vault.Revealed

func (f fixedSecrets) Reveal(context.Context, string) ([]vault.Revealed, error) { return f, nil }

func (f fixedSecrets) Masker(context.Context, string) (*vault.Masker, error) {
	return vault.NewMasker(f), nil
}

func secretFor(host string) vault.Revealed {
	return vault.Revealed{Secret: vault.Secret{Name: "key", Host: host}, Value: token}
}

// world is a proxy, and one command of a task that uses it.
type world struct {
	t       *testing.T
	db      *store.Store
	proxy   *Proxy
	session *Session
	// address is the proxy's, with the command's token.
	address *url.URL
	client  *http.Client
	granted atomic.Bool
}

// newWorld allows and trusts the sites.
func newWorld(t *testing.T, cfg config.Config, secrets fixedSecrets, sites ...*site) *world {
	cfg.Home = t.TempDir()
	for _, s := range sites {
		cfg.Network.AllowPrivate = append(cfg.Network.AllowPrivate, s.address())
		if s.TLS != nil {
			cfg.Network.CAFile = filepath.Join(cfg.Home, "ca.pem")
			must(t, os.WriteFile(cfg.Network.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
		}
	}
	w := &world{t: t}
	var err error
	w.db, err = store.Open(t.Context(), &cfg)
	must(t, err)
	w.createTask(origin.Task)
	w.proxy, err = NewProxy(&cfg, w.db, secrets)
	must(t, err)
	w.proxy.guard.lookup = newGuard(t, config.Network{}, nil).lookup
	w.session = w.proxy.Open(t.Context(), origin, w)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go w.proxy.Serve(origin.Task, conn)
		}
	}()
	w.address = &url.URL{Scheme: "http", Host: listener.Addr().String(), User: url.UserPassword("halley", w.session.token)}
	authority, err := w.proxy.Authority()
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	w.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(w.address), TLSClientConfig: &tls.Config{RootCAs: roots}, DisableCompression: true}}
	t.Cleanup(func() {
		listener.Close()
		w.session.Close()
		must(t, w.proxy.Close())
		must(t, w.db.Close())
	})
	return w
}

func (w *world) createTask(id string) {
	must(w.t, w.db.Write(w.t.Context(), func(tx store.Tx) error { return tx.CreateTask(w.t.Context(), id, origin.Owner, "goal", "") }))
}

// grant covers all from now on, and takes what was held as settled.
func (w *world) grant() {
	w.granted.Store(true)
	w.session.Proceed()
}

func (w *world) Pass(ctx context.Context, _ tool.Action, send func(context.Context) (string, error)) error {
	if !w.granted.Load() {
		return tool.ErrNeedsConsent
	}
	_, err := send(ctx)
	return err
}

func newRequest(t *testing.T, method, address, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	return request
}

// send returns all that the command gets: status, headers, body and trailers.
func (w *world) send(method, address, body string, headers ...string) string {
	w.t.Helper()
	return whole(w.client.Do(newRequest(w.t, method, address, body, headers...)))
}

func whole(response *http.Response, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	defer response.Body.Close()
	var text strings.Builder
	text.WriteString(response.Status + "\n")
	_ = response.Header.Write(&text)
	_, _ = io.Copy(&text, response.Body)
	_ = response.Trailer.Write(&text)
	return text.String()
}

func (w *world) traffic(task string) []Exchange {
	traffic, err := w.proxy.Traffic(w.t.Context(), origin.Owner, task)
	must(w.t, err)
	return traffic
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.600q lacks %q", text, part)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(strings.ToLower(text), strings.ToLower(part)) {
		t.Errorf("%.600q has %q", text, part)
	}
}
