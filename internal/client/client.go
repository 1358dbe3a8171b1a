package client

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"halley/internal/api"
	"halley/internal/app/instance"
	"halley/internal/config"
)

// Options say how a client finds or starts its server.
type Options struct {
	// Version is this program's, as app.Serve is given it.
	Version string
	// Notify receives a sentence for the user when the server runs with other
	// settings, keys or version and cannot be restarted. It may be nil.
	Notify func(message string)
	// Executable is run as `EXECUTABLE serve --background`. Empty means this
	// program.
	Executable string
	// Env is the environment of that server. Nil means this program's.
	Env []string
}

// Client calls one home's server, and keeps it from leaving until Close. It is
// safe for concurrent use.
type Client struct {
	launcher instance.Launcher
	http     *http.Client

	mu   sync.Mutex
	line *instance.Line
}

// Connect returns a client of the home's server. If none runs it starts one in
// the background, and it restarts an idle background server whose settings,
// keys or version differ. A server that cannot start gives its reason, as a
// *config.Error if a setting is at fault. ctx bounds only the connecting.
func Connect(ctx context.Context, cfg *config.Config, options Options) (*Client, error) {
	launcher := instance.Launcher{Config: cfg, Version: options.Version, Executable: options.Executable, Env: options.Env}
	line, warning, err := launcher.Attach(ctx)
	if err != nil {
		return nil, err
	}
	if warning != "" && options.Notify != nil {
		options.Notify(warning)
	}
	return &Client{launcher: launcher, http: instance.Of(cfg).HTTPClient(), line: line}, nil
}

// Close lets go of the server. Its tasks go on.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.line.Close()
	return nil
}

// reattach finds or starts a server in the place of one that is gone.
func (c *Client) reattach(ctx context.Context) error {
	line, err := c.launcher.Reattach(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.line.Close()
	c.line = line
	return nil
}

// Running describes the home's server, if one runs. It starts none.
func Running(ctx context.Context, cfg *config.Config) (info api.ServerInfo, running bool, err error) {
	line, err := instance.Of(cfg).Call(ctx)
	if errors.Is(err, instance.ErrNoServer) {
		return api.ServerInfo{}, false, nil
	}
	if err != nil {
		return api.ServerInfo{}, false, err
	}
	defer line.Close()
	return line.Info, true, nil
}

// Stop ends the home's server, foreground or background, and returns once it
// has let go of the home. Running tasks go on at the next start. Only cfg.Home
// is read, so a bad setting need not keep a server from being stopped.
func Stop(ctx context.Context, cfg *config.Config) (wasRunning bool, err error) {
	home := instance.Of(cfg)
	line, err := home.Call(ctx)
	if errors.Is(err, instance.ErrNoServer) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer line.Close()
	return true, line.Stop(ctx, instance.StopForGood)
}
