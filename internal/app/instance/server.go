package instance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"halley/internal/api"
	"halley/internal/auth"
	"halley/internal/config"
)

const (
	// drainLimit is how long requests under way may take once the server leaves.
	drainLimit = 5 * time.Second
	// flushLimit is how long their replies may then take to be written.
	flushLimit = 200 * time.Millisecond
)

// Backend is what a server serves.
type Backend struct {
	// Routes has all that the API serves but the server itself.
	Routes api.Options
	// Busy reports whether there is work, a timer or a kept process.
	Busy func(context.Context) bool
	// Working is Busy without the timers, which a successor would take up.
	Working func(context.Context) bool
	Close   func() error
}

// Program is what a server is made from.
type Program struct {
	Config  *config.Config
	Version string
	// Open is called once the home is this process's own. Once it has returned,
	// its context lasts until the backend is closed.
	Open func(context.Context) (Backend, error)
}

// server is a running server.
type server struct {
	*door
	home    Home
	info    api.ServerInfo
	claim   *flock.Flock
	backend Backend
	routes  *api.API
	// endWork ends the context that the backend was opened with.
	endWork context.CancelFunc
	// cutOff ends the contexts of the requests that outlast the drain.
	requests  context.Context
	cutOff    context.CancelFunc
	listeners []net.Listener
	servers   []*http.Server
	serving   sync.WaitGroup
	failed    chan error
	// released is closed once the home is free.
	released chan struct{}
}

// begin claims the home, opens the backend and answers on the socket.
func (p Program) begin(ctx context.Context, address string) (*server, error) {
	executable, _ := os.Executable()
	s := &server{home: Of(p.Config), failed: make(chan error, 1), released: make(chan struct{}), info: api.ServerInfo{
		Version: p.Version, Fingerprint: fingerprint(p.Config, p.Version, executable),
		PID: os.Getpid(), Background: address == "", Address: address,
	}}
	var err error
	if s.claim, err = s.home.claim(ctx); err != nil {
		return nil, err
	}
	// ctx may break off the opening, but must not cancel work ahead of the drain.
	var work context.Context
	work, s.endWork = context.WithCancel(context.WithoutCancel(ctx))
	opened := context.AfterFunc(ctx, s.endWork)
	s.backend, err = p.Open(work)
	opened()
	if err != nil {
		s.endWork()
		s.claim.Close()
		return nil, err
	}
	s.door = newDoor()
	s.requests, s.cutOff = context.WithCancel(work)
	s.backend.Routes.Server, s.backend.Routes.Spool = s, s.home.runFolder()
	s.routes = api.New(s.backend.Routes)
	listener, err := s.home.listen()
	if err != nil {
		return nil, errors.Join(err, s.end())
	}
	s.serve(listener, s.withControl(s.handler(auth.Socket)))
	return s, nil
}

// Info implements api.Server.
func (s *server) Info(ctx context.Context) api.ServerInfo {
	info := s.info
	info.Busy = s.backend.Busy(ctx)
	return info
}

func (s *server) handler(check auth.Check) http.Handler {
	routes := s.routes.Handler(check)
	return s.admit(clients{requests: 1}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.requests, cancel)()
		routes.ServeHTTP(w, r.WithContext(ctx))
	}))
}

func (s *server) serve(listener net.Listener, handler http.Handler) {
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelError),
	}
	s.listeners, s.servers = append(s.listeners, listener), append(s.servers, web)
	s.serving.Go(func() {
		err := web.Serve(listener)
		select {
		case s.failed <- fmt.Errorf("Halley's server can take no more connections: %w.", err):
		default:
		}
	})
}

// run serves until the door is shut or ctx ends, and then ends the server.
// Followers are given farewell if it was ctx.
func (s *server) run(ctx context.Context, farewell string) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-s.leaving:
			return s.end()
		case <-ctx.Done():
			s.shut(farewell)
		case err := <-s.failed:
			return errors.Join(err, s.end())
		case <-ticker.C:
			// Nobody could reach or stop a server whose home was deleted.
			if !s.hasSocket() {
				return errors.Join(fmt.Errorf("%s was removed, so the server has stopped.", s.home.Socket()), s.end())
			}
		}
	}
}

// hasSocket reports whether the socket in the home is still this server's. If
// the home was deleted and made again, the lock there is another file.
func (s *server) hasSocket() bool {
	if _, err := os.Lstat(s.home.Socket()); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	held, heldErr := s.claim.Stat()
	found, err := os.Stat(s.claim.Path())
	if heldErr != nil || err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(held, found)
}

// end drains, then cancels. Until the listeners close, newcomers are told in so
// many words that nothing was done. The lines close last, which tells whoever
// waits on one that the home and the port are free.
func (s *server) end() error {
	s.shut(api.EndReconnect)
	draining, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	s.await(draining, math.MaxInt)
	s.cutOff()
	err := s.backend.Close()
	s.endWork()
	if s.hasSocket() {
		_ = os.Remove(s.home.Socket())
	}
	for _, listener := range s.listeners {
		listener.Close()
	}
	s.serving.Wait()
	s.claim.Close()
	close(s.released)
	// A handler that has returned may still have its last bytes on the way.
	flushing, cancel := context.WithTimeout(context.Background(), flushLimit)
	defer cancel()
	for _, web := range s.servers {
		_ = web.Shutdown(flushing)
		web.Close()
	}
	return err
}
