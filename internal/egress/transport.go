package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"time"
)

// Client returns a client whose every request, redirects included, passes the
// guard. The caller may set its other fields. Proxy variables have no effect.
func (g *Guard) Client() *http.Client {
	return &http.Client{Transport: g}
}

// RoundTrip makes the guard an http.RoundTripper. A refusal is a *RefusedError.
func (g *Guard) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := g.load()
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return transport.RoundTrip(request)
}

// load builds the transport on first use, since reading the system's
// certificates is slow. A failure is not kept, so a mended ca_file takes effect.
func (g *Guard) load() (*http.Transport, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.transport != nil {
		return g.transport, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if err := g.addAuthorities(roots); err != nil {
		return nil, err
	}
	g.transport = &http.Transport{
		DialContext:            g.dial,
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           32,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
	if g.proxy != nil {
		g.transport.Proxy = g.proxyFor
		g.transport.DialContext = g.dialProxy
		g.transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, request *http.Request, answer *http.Response) error {
			return checkProxyAnswer(answer, request.Host)
		}
	}
	return g.transport, nil
}
