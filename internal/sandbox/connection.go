package sandbox

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	startLimit = time.Minute
	// stopGrace is how long a process has to end before it is made to.
	stopGrace = 2 * time.Second
	haltGrace = 200 * time.Millisecond
)

// layout is what a backend must show to commands, and keep from them.
type layout struct {
	mounts []mount
	// secret is Halley's home folder.
	secret string
	// authority is the certificate of the proxy.
	authority []byte
}

// guest is the host's end of one running sandbox, whatever its backend.
type guest struct {
	session *yamux.Session
	// ended is closed when no process of the sandbox is left.
	ended <-chan struct{}
	kill  func()
}

// connect waits for the guest at the other end of stream. If that fails, the
// sandbox has ended when it returns.
func connect(ctx context.Context, stream io.ReadWriteCloser, ended <-chan struct{}, kill func()) (*guest, error) {
	session, err := yamux.Client(stream, muxConfig())
	if err != nil {
		return nil, err
	}
	g := &guest{session: session, ended: ended, kill: kill}
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, errors.New("no answer in a minute"))
	defer cancel()
	stop := context.AfterFunc(ctx, g.close)
	_, err = session.Ping()
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// close ends the sandbox and waits for that. The guest leaves when its stream
// closes, and the kernel then kills all that it started.
func (g *guest) close() {
	g.session.Close()
	select {
	case <-g.ended:
	case <-time.After(stopGrace):
		g.kill()
		<-g.ended
	}
}

func (g *guest) run(command Command) (*Process, error) {
	stream, err := g.session.OpenStream()
	if err != nil {
		return nil, errSandboxEnded
	}
	if err := writeJSON(stream, frameRun, runRequest{Script: command.Script, Environment: command.Environment}); err != nil {
		stream.Close()
		return nil, errSandboxEnded
	}
	p := &Process{guest: g, stream: stream, keep: command.Keep, exited: make(chan struct{}), ended: make(chan struct{})}
	go p.receive(command.Output)
	return p, nil
}
