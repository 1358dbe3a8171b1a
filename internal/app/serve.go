package app

// DefaultListen is where a foreground server listens unless told otherwise.
const DefaultListen = "127.0.0.1:1757"

// ServeOptions say how Serve(ctx, cfg, options) runs a server.
type ServeOptions struct {
	// Listen is the TCP address. Empty means DefaultListen.
	Listen string
	// Background is for `halley serve --background`, which client.Connect runs.
	// Such a server opens no TCP port, logs to a file in the home, tells the
	// command that started it how the start went, and leaves when idle.
	Background bool
	// Version is this program's, as client.Connect is given it.
	Version string
	// Ready, if set, is called once a foreground server answers.
	Ready func(Serving)
}

// Serving says how a server can be reached.
type Serving struct {
	// Address is the TCP address, with the port that was really bound.
	Address string
	Socket  string
	// TokenFile holds the bearer token. It is empty if HALLEY_TOKEN gives it.
	TokenFile string
}
