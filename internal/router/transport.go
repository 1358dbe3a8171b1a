package router

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"halley/internal/config"
)

const connectTimeout = 10 * time.Second

// newTransport has no address guard, since the user chose these addresses. It
// sets no deadline for a reply: the watchdog does.
func newTransport(cfg *config.Config) (http.RoundTripper, error) {
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(cfg.Network.Proxy, cfg.Env("HTTP_PROXY"), cfg.Env("http_proxy")),
		HTTPSProxy: cmp.Or(cfg.Network.Proxy, cfg.Env("HTTPS_PROXY"), cfg.Env("https_proxy")),
		NoProxy:    cmp.Or(cfg.Env("NO_PROXY"), cfg.Env("no_proxy")),
	}).ProxyFunc()
	transport := &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
		// Without pings, each retry would go down the same dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	if cfg.Network.CAFile != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, fmt.Errorf("reading the system's certificates: %w", err)
		}
		if err := cfg.AddAuthorities(roots); err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport, nil
}
