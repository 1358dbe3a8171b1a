package sandbox

import (
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
)

// relayEgress hands each connection to the proxy's address on to the host.
func relayEgress(listener *net.TCPListener, session *yamux.Session) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			// Descriptors have run out, and return as connections end.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		stream, err := session.OpenStream()
		if err != nil || writeFrame(stream, frameEgress, nil) != nil {
			conn.Close()
			return
		}
		go relay(conn, stream)
	}
}

func relay(conn *net.TCPConn, stream *yamux.Stream) {
	defer conn.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(stream, conn)
		stream.Close()
		// Closing a socket with unread input would reset it, and lose an early answer.
		_, _ = io.Copy(io.Discard, conn)
	}()
	if _, err := io.Copy(conn, stream); err != nil {
		// The command has gone, and the host must not wait to be read.
		stream.Close()
		_, _ = io.Copy(io.Discard, stream)
	}
	_ = conn.CloseWrite()
	_ = stream.SetWriteDeadline(time.Unix(1, 0))
	_ = conn.SetReadDeadline(time.Now().Add(stopGrace))
	<-sent
}
