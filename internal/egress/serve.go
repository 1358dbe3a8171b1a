package egress

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"halley/internal/tool"
)

const (
	maxHeaderBytes = 64 << 10
	// outcomeHeader marks an answer as the proxy's own.
	outcomeHeader = "Halley-Proxy"
)

// Serve answers one connection from a task's sandbox, until it ends.
func (p *Proxy) Serve(task string, conn net.Conn) {
	serveHTTP(conn, func(w http.ResponseWriter, r *http.Request) {
		s := p.enter(task, r)
		if s == nil {
			w.Header().Set("Proxy-Authenticate", `Basic realm="halley"`)
			http.Error(w, "Halley: use the proxy, with its password, that HTTPS_PROXY names in this command. Another command's ends with it.", http.StatusProxyAuthRequired)
			return
		}
		defer s.serving.Done()
		defer context.AfterFunc(s.ctx, func() { conn.Close() })()
		switch {
		case r.Method == http.MethodConnect:
			s.connect(w, r)
		case r.URL.Host == "" || r.URL.Scheme != "http" && r.URL.Scheme != "https":
			http.Error(w, "Halley: the proxy takes whole http and https URLs.", http.StatusBadRequest)
		default:
			s.forward(w, r, r.URL.Scheme, r.URL.Host)
		}
	})
}

// serveHTTP returns when the connection is closed and no request is being handled.
func serveHTTP(conn net.Conn, handle http.HandlerFunc) {
	listener := &oneConn{conn: conn, done: make(chan struct{})}
	finish := sync.OnceFunc(func() { close(listener.done) })
	hijacked := false
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer func() {
				if hijacked {
					conn.Close()
					finish()
				}
			}()
			handle(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateHijacked:
				hijacked = true
			case http.StateClosed:
				finish()
			}
		},
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		DisableGeneralOptionsHandler: true,
	}
	_ = server.Serve(listener)
}

// oneConn is a listener that has one connection to give.
type oneConn struct {
	conn  net.Conn
	given bool
	done  chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if !l.given {
		l.given = true
		// Its type is hidden, or the server would end TLS in its own way.
		return struct{ net.Conn }{l.conn}, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
func (l *oneConn) Close() error   { return nil }

// forward passes a request on to the host that the command connected to.
func (s *Session) forward(w http.ResponseWriter, r *http.Request, scheme, host string) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	address := &url.URL{Scheme: scheme, Host: host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	// A server may answer while the body is still on its way.
	_ = http.NewResponseController(w).EnableFullDuplex()
	(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Trailer = address, nil
			tidy(p.Out)
		},
		Transport: roundTripper(func(out *http.Request) (*http.Response, error) {
			// ReverseProxy's own context would pass 1xx responses on unmasked.
			return s.roundTrip(out.WithContext(ctx))
		}),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if ctx.Err() == nil {
				s.explain(w, address, err)
			}
		},
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}).ServeHTTP(w, r)
}

// tidy leaves in a request what will be sent, and nothing for net/http to add.
func tidy(out *http.Request) {
	out.Header.Del("Expect")
	out.Header.Del("Content-Length")
	if !isWebSocket(out) {
		// Other upgrades, such as to HTTP/2, would leave the proxy's sight.
		for _, name := range []string{"Upgrade", "Connection", "Http2-Settings"} {
			out.Header.Del(name)
		}
	}
	if out.Header.Get("Accept-Encoding") == "" {
		out.Header.Set("Accept-Encoding", "identity")
	}
}

func isWebSocket(request *http.Request) bool {
	return strings.EqualFold(request.Header.Get("Upgrade"), "websocket")
}

// explain answers for a request that has no response.
func (s *Session) explain(w http.ResponseWriter, address *url.URL, err error) {
	status, outcome := http.StatusForbidden, Refused
	switch {
	case errors.Is(err, errHeld), errors.Is(err, errNeedsGrant):
		outcome = Held
	case isRefusal(err):
		s.note(err)
	case errors.Is(err, tool.ErrUnanswered):
		// Many programs try again after a 5xx, and none after this.
		status, outcome = http.StatusFailedDependency, Failed
	default:
		status, outcome, err = http.StatusBadGateway, Failed, fmt.Errorf("the request to %s failed: %w", address.Host, err)
		s.note(err)
	}
	w.Header().Set(outcomeHeader, string(outcome))
	// The body may be unread, and so in the way of a next request.
	w.Header().Set("Connection", "close")
	http.Error(w, "Halley: "+err.Error(), status)
}
