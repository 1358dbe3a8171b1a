package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const maxProxyAnswerBytes = 64 << 10

// parseProxy never quotes the setting, which may hold a password.
func parseProxy(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Hostname() == "" || proxy.Scheme != "http" && proxy.Scheme != "https" || strings.Trim(proxy.Path, "/") != "" {
		return nil, badSetting(`network.proxy is not the URL of an HTTP or HTTPS proxy. Write it like "http://proxy.example.com:3128", with any user:password@ percent-encoded before the host.`)
	}
	return proxy, nil
}

// proxyFor checks a request's destination, which with a proxy is never dialled
// from here, and returns the proxy.
func (g *Guard) proxyFor(request *http.Request) (*url.URL, error) {
	to, err := parseDestination(hostPort(request.URL))
	if err != nil {
		return nil, err
	}
	// A proxy goes by Host, so that must be what is checked.
	if request.Host != "" && !strings.EqualFold(hostPort(&url.URL{Scheme: request.URL.Scheme, Host: request.Host}), hostPort(request.URL)) {
		return nil, fmt.Errorf("the Host header %q does not match the URL's host", request.Host)
	}
	ctx, cancel := context.WithTimeout(request.Context(), connectTimeout)
	defer cancel()
	if _, err := g.check(ctx, to); err != nil {
		return nil, err
	}
	return g.proxy, nil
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
func (g *Guard) dialProxy(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := g.connect(ctx, "tcp", hostPort(g.proxy))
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

// tunnel has the proxy connect to a destination that has been checked.
func (g *Guard) tunnel(ctx context.Context, to destination) (net.Conn, error) {
	transport, err := g.load()
	if err != nil {
		return nil, err
	}
	socket, err := g.dialProxy(ctx, "", "")
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	conn := socket
	if g.proxy.Scheme == "https" {
		conn = tls.Client(socket, &tls.Config{ServerName: g.proxy.Hostname(), RootCAs: transport.TLSClientConfig.RootCAs})
	}
	conn, err = requestTunnel(conn, g.proxy.User, to)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, to destination) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, fmt.Errorf("writing to the proxy in network.proxy: %w", err)
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxProxyAnswerBytes))
	answer, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, fmt.Errorf("reading from the proxy in network.proxy: %w", err)
	}
	if err := checkProxyAnswer(answer, to.String()); err != nil {
		return nil, err
	}
	return &tunnelConn{Conn: conn, reader: io.MultiReader(io.LimitReader(reader, int64(reader.Buffered())), conn)}, nil
}

// tunnelConn keeps the bytes that came in together with the proxy's answer,
// such as the greeting of a server that speaks first.
type tunnelConn struct {
	net.Conn
	reader io.Reader
}

func (c *tunnelConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
