package instance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"halley/internal/config"
)

// Origin begins the URL of a request over the socket.
const Origin = "http://halley"

// maxSocketPath is the longest path that every system takes as an address.
const maxSocketPath = 103

// ErrNoServer says that no server took a request, so nothing was done.
var ErrNoServer = errors.New("no server is running")

// HTTPClient returns a client whose every request goes to the home's socket.
func (h Home) HTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return h.dial(ctx) },
		// On a kept connection, a server that had gone before a request could not
		// be told from one that went while acting on it.
		DisableKeepAlives:     true,
		DisableCompression:    true,
		ExpectContinueTimeout: 5 * time.Second,
	}}
}

func (h Home) dial(ctx context.Context) (net.Conn, error) {
	address, done, err := shortAddress(h.Socket())
	if err != nil {
		return nil, h.unusable(err)
	}
	defer done()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, fs.ErrPermission):
		return nil, h.unusable(err)
	default:
		// Systems differ in what they call a missing or stale socket.
		return nil, ErrNoServer
	}
}

// listen needs the home's claim, which proves that a socket found there is stale.
func (h Home) listen() (net.Listener, error) {
	if err := os.Remove(h.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, h.unusable(err)
	}
	address, done, err := shortAddress(h.Socket())
	if err != nil {
		return nil, h.unusable(err)
	}
	defer done()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	if err != nil {
		return nil, h.unusable(err)
	}
	// By then the path may be another server's.
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(h.Socket(), 0o600); err != nil {
		listener.Close()
		return nil, h.unusable(err)
	}
	return listener, nil
}

// shortAddress returns a name for a socket that fits an address until done is
// called. A long path is reached through a link, so the socket stays in its
// home, out of the way of other users and of whatever cleans /tmp.
func shortAddress(socket string) (address string, done func(), err error) {
	if len(socket) <= maxSocketPath {
		return socket, func() {}, nil
	}
	temp := os.TempDir()
	if len(temp) > maxSocketPath/2 && runtime.GOOS != "windows" {
		temp = "/tmp"
	}
	private, err := os.MkdirTemp(temp, "halley")
	if err == nil {
		done = func() { _ = os.RemoveAll(private) }
		link := filepath.Join(private, "run")
		if err = os.Symlink(filepath.Dir(socket), link); err == nil {
			return filepath.Join(link, filepath.Base(socket)), done, nil
		}
		done()
	}
	return "", nil, fmt.Errorf("its path is too long for a socket, and no shorter one could be made: %w", err)
}

// listenTCP explains an address that cannot be had.
func listenTCP(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		return listener, nil
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	return nil, &config.Error{Message: fmt.Sprintf("Cannot listen on %q: %v. Give another address with --listen HOST:PORT.", address, err)}
}
