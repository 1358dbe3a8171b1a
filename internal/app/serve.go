package app

import (
	"cmp"
	"context"

	"halley/internal/app/instance"
	"halley/internal/config"
)

// DefaultListen is where a foreground server listens unless told otherwise.
const DefaultListen = "127.0.0.1:1757"

// ServeOptions say how Serve runs a server.
type ServeOptions struct {
	// Listen is the TCP address. Empty means DefaultListen.
	Listen string
	// Background is for `halley serve --background`, which client.Connect runs.
	// Such a server opens no TCP port, tells the command that started it how the
	// start went on standard output, and leaves when idle.
	Background bool
	// Version is this program's, as client.Connect is given it.
	Version string
	// Ready, if set, is called once a foreground server answers.
	Ready func(Serving)
}

// Serving says how a server can be reached.
type Serving = instance.Serving

// Serve runs the home's server until it is stopped or ctx ends, and then
// returns nil.
func Serve(ctx context.Context, cfg *config.Config, options ServeOptions) error {
	program := instance.Program{Config: cfg, Version: options.Version, Open: func(ctx context.Context) (instance.Backend, error) {
		app, err := Open(ctx, cfg)
		if err != nil {
			return instance.Backend{}, err
		}
		return instance.Backend{Routes: app.Routes, Busy: app.Busy, Working: app.Working, Close: app.Close}, nil
	}}
	if options.Background {
		return program.ServeBackground(ctx)
	}
	return program.Serve(ctx, cmp.Or(options.Listen, DefaultListen), func(serving Serving) {
		if options.Ready != nil {
			options.Ready(serving)
		}
	})
}
