package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"
)

// dialTunnel connects to a destination, through network.proxy if that carries it.
// If like is not nil, it goes on to TLS with the same protocol.
func (g *Guard) dialTunnel(ctx context.Context, to destination, like *tls.ConnectionState) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	direct, err := g.checkHostPort(ctx, to.String())
	if err != nil {
		return nil, err
	}
	var conn net.Conn
	if len(direct) == 0 && g.proxy != nil {
		conn, err = g.dialThroughProxy(ctx, "tcp", to.String())
	} else {
		conn, err = dialFirst(ctx, g.connect, direct)
	}
	if err != nil || like == nil {
		return conn, err
	}
	return g.secure(ctx, conn, to.host, strings.Fields(like.NegotiatedProtocol))
}

// secure closes conn if it fails.
func (g *Guard) secure(ctx context.Context, conn net.Conn, name string, protocols []string) (net.Conn, error) {
	transports, err := g.load()
	if err == nil {
		secured := tls.Client(conn, &tls.Config{RootCAs: transports.direct.once.TLSClientConfig.RootCAs, ServerName: name, NextProtos: protocols})
		if err = secured.HandshakeContext(ctx); err == nil {
			return secured, nil
		}
	}
	conn.Close()
	return nil, err
}

func (g *Guard) dialThroughProxy(ctx context.Context, network, address string) (net.Conn, error) {
	if strings.HasPrefix(g.proxy.Scheme, "socks") {
		socks, err := proxy.FromURL(g.proxy, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, network, address)
	}
	conn, err := g.dialProxy(ctx, network, hostPort(g.proxy))
	if err == nil && g.proxy.Scheme == "https" {
		conn, err = g.secure(ctx, conn, g.proxy.Hostname(), nil)
	}
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	reader := bufio.NewReader(conn)
	if err := askForTunnel(conn, reader, address, g.proxy.User); !stop() || err != nil {
		conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &peekConn{Conn: conn, reader: reader}, nil
}

func askForTunnel(conn net.Conn, reader *bufio.Reader, address string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(reader, request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return err
	}
	return checkProxyAnswer(answer, address)
}
