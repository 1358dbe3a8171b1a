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
	return g.roundTrip(request, false)
}

func (g *Guard) roundTrip(request *http.Request, once bool) (*http.Response, error) {
	transports, err := g.load()
	switch {
	case err != nil:
		closeBody(request)
		return nil, err
	case once:
		return transports.once.RoundTrip(request)
	}
	return transports.pooled.RoundTrip(request)
}

type transports struct {
	pooled *http.Transport
	// once speaks HTTP/1 on a new connection each time, where net/http never
	// sends a request again.
	once *http.Transport
}

// load builds the transport on first use, since reading the system's
// certificates is slow. A failure is not kept, so a mended ca_file takes effect.
func (g *Guard) load() (*transports, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.transports != nil {
		return g.transports, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if err := g.addAuthorities(roots); err != nil {
		return nil, err
	}
	g.transports = &transports{pooled: g.newTransport(roots), once: g.newTransport(roots)}
	g.transports.pooled.ForceAttemptHTTP2 = true
	g.transports.once.DisableKeepAlives = true
	return g.transports, nil
}

func (g *Guard) newTransport(roots *x509.CertPool) *http.Transport {
	transport := &http.Transport{
		DialContext:            g.dial,
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    16,
		MaxIdleConns:           32,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
	if g.proxy != nil {
		transport.Proxy = g.proxyFor
		transport.DialContext = g.dialProxy
		transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, request *http.Request, answer *http.Response) error {
			return checkProxyAnswer(answer, request.Host)
		}
	}
	return transport
}
