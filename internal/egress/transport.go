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
	byProxy := false
	if err == nil {
		byProxy, err = g.goesByProxy(request)
	}
	if err != nil {
		closeBody(request)
		return nil, err
	}
	way := transports.direct
	if byProxy {
		way = transports.proxied
	}
	if once {
		return way.once.RoundTrip(request)
	}
	return way.pooled.RoundTrip(request)
}

type transports struct{ direct, proxied route }

type route struct {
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
	g.transports = &transports{direct: g.newRoute(roots, nil), proxied: g.newRoute(roots, g.proxy)}
	return g.transports, nil
}

func (g *Guard) newRoute(roots *x509.CertPool, proxy *url.URL) route {
	r := route{pooled: g.newTransport(roots, proxy), once: g.newTransport(roots, proxy)}
	r.pooled.ForceAttemptHTTP2, r.once.DisableKeepAlives = true, true
	return r
}

func (g *Guard) newTransport(roots *x509.CertPool, proxy *url.URL) *http.Transport {
	transport := &http.Transport{
		DialContext:            g.dial,
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    16,
		MaxIdleConns:           32,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
		transport.DialContext = g.dialProxy
		transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, request *http.Request, answer *http.Response) error {
			return checkProxyAnswer(answer, request.Host)
		}
	}
	return transport
}
