package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"halley/internal/tool"
)

const (
	// greetingWait is how long a silent client is given before it is taken for
	// one that waits for the server to speak first.
	greetingWait = 2 * time.Second
	tlsHandshake = 0x16
	httpProtocol = "http/1.1"
)

// connect answers a CONNECT. Nothing is dialled until the command has shown what
// it sends: HTTP, in TLS or not, is handled request by request.
func (s *Session) connect(w http.ResponseWriter, r *http.Request) {
	to, err := parseDestination(r.URL.Host)
	if err != nil {
		err = deniedError(err.Error())
		s.proxy.logFailure(s.ctx, s.origin, Exchange{Method: methodTunnel, URL: r.URL.Host}, err)
		s.explain(w, r.URL, err)
		return
	}
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	conn := &peekConn{Conn: raw, reader: bufio.NewReader(io.MultiReader(bytes.NewReader(early), raw))}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}

	scheme, isWeb := "http", to.port == 80 || to.port == 443
	var secured *tls.ConnectionState
	first, err := conn.greeting(isWeb)
	if len(first) > 0 && first[0] == tlsHandshake {
		inner, failure := s.endTLS(conn, to)
		if failure != nil {
			return
		}
		defer inner.Close()
		scheme, secured = "https", new(inner.ConnectionState())
		conn = &peekConn{Conn: inner, reader: bufio.NewReader(inner)}
		first, err = conn.greeting(isWeb || secured.NegotiatedProtocol == httpProtocol)
	}
	switch {
	case err != nil:
	case looksLikeHTTP(first):
		serveHTTP(conn, func(w http.ResponseWriter, r *http.Request) { s.forward(w, r, scheme, to.String()) })
	default:
		s.tunnel(conn, to, secured)
	}
}

func (s *Session) endTLS(conn net.Conn, to destination) (*tls.Conn, error) {
	authority, err := s.proxy.authority()
	if err != nil {
		return nil, err
	}
	certificate, err := authority.issue(to)
	if err != nil {
		return nil, err
	}
	inner := tls.Server(conn, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		protocols := hello.SupportedProtos
		if slices.Contains(protocols, httpProtocol) {
			protocols = []string{httpProtocol}
		}
		return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: protocols, SessionTicketsDisabled: true}, nil
	}})
	if err = inner.HandshakeContext(s.ctx); err != nil && s.ctx.Err() == nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("TLS for %s failed (%w). The program must trust the certificate that SSL_CERT_FILE names", to, err)
		s.note(err)
		s.proxy.logFailure(s.ctx, s.origin, Exchange{Method: methodTunnel, URL: to.String()}, err)
	}
	return inner, err
}

// peekConn is a connection whose first bytes can be looked at.
type peekConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *peekConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// greeting returns what the client says first, or nothing if it waits.
func (c *peekConn) greeting(willSpeak bool) ([]byte, error) {
	if !willSpeak {
		_ = c.SetReadDeadline(time.Now().Add(greetingWait))
		defer c.SetReadDeadline(time.Time{}) //nolint:errcheck // The next read reports a broken connection.
	}
	if _, err := c.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, err
	}
	return c.reader.Peek(c.reader.Buffered())
}

func looksLikeHTTP(first []byte) bool {
	method, rest, _ := bytes.Cut(first, []byte(" "))
	return len(bytes.Trim(bytes.ToUpper(method), "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")) == 0 &&
		(bytes.HasPrefix(rest, []byte("/")) || bytes.HasPrefix(rest, []byte("http")))
}

// tunnel carries another protocol than HTTP, if a grant covers that. If the
// command used TLS, so does the proxy.
func (s *Session) tunnel(conn net.Conn, to destination, secured *tls.ConnectionState) {
	entry := Exchange{Method: methodTunnel, URL: to.String(), Outcome: Sent}
	unsent := Unsent{Method: entry.Method, URL: entry.URL, NeedsGrant: true, Target: &tool.Target{Method: methodTunnel, Host: to.String()}}
	var server net.Conn
	_, err := s.proxy.guard.checkHostPort(s.ctx, to.String())
	if err == nil {
		var tried bool
		tried, err = s.pass(s.ctx, unsent.action(""), func(ctx context.Context) (_ string, err error) {
			server, err = s.proxy.guard.dialTunnel(ctx, to, secured)
			return "connected", err
		})
		if !tried {
			if err = s.withhold(s.ctx, unsent, nil, err); !errors.Is(err, errNeedsGrant) {
				s.note(err)
			}
			return
		}
	}
	if server != nil {
		defer server.Close()
	}
	if err != nil {
		s.note(err)
		s.proxy.logFailure(s.ctx, s.origin, entry, err)
		return
	}
	s.proxy.log(s.ctx, s.origin, entry)
	defer context.AfterFunc(s.ctx, func() { server.Close() })()
	splice(conn, server)
}

// splice copies both ways until the server has no more to say.
func splice(client, server net.Conn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(server, client)
		if half, ok := server.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		} else {
			server.Close()
		}
	}()
	_, _ = io.Copy(client, server)
	client.Close()
	server.Close()
	<-sent
}
