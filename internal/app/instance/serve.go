package instance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"halley/internal/api"
	"halley/internal/auth"
)

// Serving says how a foreground server can be reached.
type Serving struct {
	// Address is the TCP address, with the port that was really bound.
	Address string
	Socket  string
	// TokenFile holds the bearer token. It is empty if HALLEY_TOKEN gives it.
	TokenFile string
}

// ServeBackground runs the server that a Launcher starts, until it is idle, is
// stopped, or ctx ends. It opens no TCP port.
func (p Program) ServeBackground(ctx context.Context) error {
	s, err := p.begin(ctx, "")
	if errors.Is(err, errTaken) {
		// The server of an interrupted command came up first, and will do.
		reportStart(nil)
		return nil
	}
	reportStart(err)
	if err != nil {
		return err
	}
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { s.shutWhenIdle(watching, s.backend.Busy) })
	return s.run(ctx, api.EndReconnect)
}

// Serve runs a server on the socket and on a TCP address, until it is stopped
// or ctx ends. It takes over from a background server, and calls ready once it
// answers.
func (p Program) Serve(ctx context.Context, address string, ready func(Serving)) error {
	s, serving, err := p.takeOver(ctx, address)
	if err != nil {
		return err
	}
	ready(serving)
	return s.run(ctx, api.EndStopped)
}

// takeOver holds the turn throughout, so that the old server's followers wait
// for this one and start none of their own.
func (p Program) takeOver(ctx context.Context, address string) (*server, Serving, error) {
	home := Of(p.Config)
	turn, err := home.takeTurn(ctx)
	if err != nil {
		return nil, Serving{}, err
	}
	defer turn.Close()
	if err := home.withBackgroundServer(ctx, func(*Line) error { return nil }); err != nil {
		return nil, Serving{}, err
	}
	// What can be wrong with this command is found before the old server is disturbed.
	token, err := auth.LoadToken(p.Config)
	if err != nil {
		return nil, Serving{}, err
	}
	listener, err := listenTCP(ctx, address)
	if err != nil {
		return nil, Serving{}, err
	}
	s, err := p.succeed(ctx, listener.Addr())
	if err != nil {
		listener.Close()
		return nil, Serving{}, err
	}
	s.serve(listener, s.handler(auth.Bearer(token.Value)))
	return s, Serving{Address: s.info.Address, Socket: home.Socket(), TokenFile: token.File}, nil
}

// succeed begins a server in the place of a background server, if there is one.
func (p Program) succeed(ctx context.Context, address net.Addr) (*server, error) {
	for {
		err := Of(p.Config).withBackgroundServer(ctx, func(line *Line) error { return line.Stop(ctx, StopForSuccessor) })
		if err != nil {
			return nil, err
		}
		if s, err := p.begin(ctx, address.String()); !errors.Is(err, errTaken) {
			return s, err
		}
	}
}

// withBackgroundServer calls act if a background server runs, and fails if a
// foreground server does.
func (h Home) withBackgroundServer(ctx context.Context, act func(*Line) error) error {
	line, err := h.Call(ctx)
	if errors.Is(err, ErrNoServer) {
		return nil
	}
	if err != nil {
		return err
	}
	defer line.Close()
	if !line.Info.Background {
		return fmt.Errorf("Halley already serves this home on %s (process %d). Run `halley stop` first, or set another HALLEY_HOME.", line.Info.Address, line.Info.PID)
	}
	return act(line)
}
