package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// parseProxy never quotes the setting, which may hold a password.
func parseProxy(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, badSetting(`network.proxy is not the URL of an HTTP, HTTPS or SOCKS5 proxy. Write it like "http://proxy.example.com:3128", with any user:password@ percent-encoded before the host.`)
	}
	return proxy, nil
}

// goesByProxy checks the destination of a request that network.proxy would carry,
// since that is never dialled from here.
func (g *Guard) goesByProxy(request *http.Request) (bool, error) {
	if g.proxy == nil {
		return false, nil
	}
	// A proxy goes by Host, so that must be what is checked.
	if request.Host != "" && !strings.EqualFold(hostPort(&url.URL{Scheme: request.URL.Scheme, Host: request.Host}), hostPort(request.URL)) {
		return false, fmt.Errorf("the Host header %q does not match the URL's host", request.Host)
	}
	direct, err := g.checkHostPort(request.Context(), hostPort(request.URL))
	return len(direct) == 0, err
}

func hostPort(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = "80"
		if u.Scheme == "https" {
			port = "443"
		}
	}
	return net.JoinHostPort(u.Hostname(), port)
}

// dialProxy is not guarded: the user chose this address, not a model.
func (g *Guard) dialProxy(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := g.connect(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("the proxy in network.proxy cannot be reached: %w", err)
	}
	return conn, nil
}

func checkProxyAnswer(answer *http.Response, destination string) error {
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	return fmt.Errorf("the proxy in network.proxy answered %d %s for %s", answer.StatusCode, http.StatusText(answer.StatusCode), destination)
}
