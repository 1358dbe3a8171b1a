package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"halley/internal/config"
)

const (
	// lockRetry is how often a lock is tried while another process holds it.
	lockRetry = 5 * time.Millisecond
	// releaseLimit is how long a server may take to let go of its home.
	releaseLimit = time.Minute
)

// errTaken says that another server answers for the home.
var errTaken = errors.New("another server has the home")

// Home is the folder of one server.
type Home struct{ folder string }

// Of returns the home that the settings name.
func Of(cfg *config.Config) Home { return Home{folder: cfg.Home} }

// Socket is the path of the server's Unix socket.
func (h Home) Socket() string { return filepath.Join(h.runFolder(), "server.sock") }

// Log is the path of a background server's log.
func (h Home) Log() string { return filepath.Join(h.folder, "server.log") }

// runFolder is private even if the home is not, so that nobody else can reach
// the socket before its own mode is set.
func (h Home) runFolder() string { return filepath.Join(h.folder, "run") }

func (h Home) lock(name string) (*flock.Flock, error) {
	err := os.MkdirAll(h.runFolder(), 0o700)
	if err == nil {
		err = os.Chmod(h.runFolder(), 0o700)
	}
	if err != nil {
		return nil, h.unusable(err)
	}
	return flock.New(filepath.Join(h.runFolder(), name)), nil
}

func (h Home) unusable(err error) error {
	return &config.Error{Message: fmt.Sprintf("Halley cannot use its home: %v. Set HALLEY_HOME to a folder of your own on a local disk.", err)}
}

// takeTurn waits until nobody else is starting or replacing the server.
func (h Home) takeTurn(ctx context.Context) (*flock.Flock, error) {
	turn, err := h.lock("start.lock")
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, startLimit+releaseLimit)
	defer cancel()
	switch _, err := turn.TryLockContext(waiting, lockRetry); {
	case err == nil:
		return turn, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waiting.Err() != nil:
		return nil, fmt.Errorf("Another command began to start Halley's server and has not finished. End it, or see %s.", h.Log())
	default:
		return nil, h.unusable(err)
	}
}

// claim makes the home this process's own, once a server that is leaving has
// left. If one stays, it returns errTaken.
func (h Home) claim(ctx context.Context) (*flock.Flock, error) {
	claim, err := h.lock("server.lock")
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(releaseLimit); time.Now().Before(deadline); {
		locked, err := claim.TryLock()
		if err != nil {
			return nil, h.unusable(err)
		}
		if locked {
			// It is only for a message, so a failure must not stop the server.
			_ = os.WriteFile(h.pidFile(), []byte(strconv.Itoa(os.Getpid())), 0o600)
			return claim, nil
		}
		if line, err := h.Call(ctx); err == nil {
			line.Close()
			return nil, errTaken
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockRetry):
		}
	}
	return nil, h.unresponsive()
}

func (h Home) pidFile() string { return filepath.Join(h.runFolder(), "server.pid") }

func (h Home) unresponsive() error {
	process := "its process"
	if pid, err := os.ReadFile(h.pidFile()); err == nil {
		process = "process " + string(pid)
	}
	return fmt.Errorf("The server of %s does not answer. If it was suspended with Ctrl-Z, run `bg`. Otherwise end %s, and try again.", h.folder, process)
}
