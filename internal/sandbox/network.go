package sandbox

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// ProxyAddress is where the guest takes connections for the proxy, on the
// sandbox's own loopback.
const ProxyAddress = "127.0.0.1:17573"

// maxConnections is how many connections of one sandbox are served at once.
// Further ones wait.
const maxConnections = 256

// Proxy is the one way out of a sandbox.
type Proxy interface {
	// Authority is the certificate, in PEM, that commands must trust.
	Authority() ([]byte, error)
	// Serve answers one connection that a command of the task has made.
	Serve(task string, conn net.Conn)
}

// UseProxy must come before the first command. Without it, sandboxes reach nothing.
func (m *Manager) UseProxy(proxy Proxy) { m.proxy = proxy }

// serveEgress takes the streams that the guest opens, until the guest has gone.
func (g *guest) serveEgress(task string, proxy Proxy) {
	var serving sync.WaitGroup
	defer serving.Wait()
	slots := make(chan struct{}, maxConnections)
	for {
		slots <- struct{}{}
		stream, err := g.session.AcceptStream()
		if err != nil {
			return
		}
		serving.Go(func() {
			defer func() { <-slots }()
			conn := egressConn{stream}
			defer conn.Close()
			if kind, _, err := (&frameReader{from: stream}).next(); err == nil && kind == frameEgress && proxy != nil {
				proxy.Serve(task, conn)
			}
		})
	}
}

// egressConn makes a stream behave as net/http and crypto/tls expect of a socket.
type egressConn struct{ *yamux.Stream }

// Read reports a deadline as passing. TLS would take yamux's own error for final.
func (c egressConn) Read(p []byte) (int, error) {
	n, err := c.Stream.Read(p)
	if errors.Is(err, yamux.ErrTimeout) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// Close also ends a Read in progress, which closing a stream does not.
func (c egressConn) Close() error {
	return errors.Join(c.Stream.Close(), c.SetDeadline(time.Unix(1, 0)))
}
