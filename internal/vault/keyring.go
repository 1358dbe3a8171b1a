package vault

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	system "github.com/zalando/go-keyring"

	"halley/internal/config"
)

// KeyringVariable keeps Halley away from the system's keyring if it is "off".
const KeyringVariable = "HALLEY_KEYRING"

const (
	keyringService = "Halley vault"
	// keyringPatience is how long a locked keyring is waited for.
	keyringPatience = 15 * time.Second
)

var (
	errNoKeyring     = errors.New("it cannot be reached from this session")
	errKeyringSilent = errors.New("it is locked, or does not answer")
)

// keyring puts a time limit on a library whose calls wait for ever at a prompt.
type keyring struct {
	// reachable says that a keyring may be asked, and desktop that someone is
	// there to unlock it.
	reachable, desktop bool
	read               func(service, account string) (string, error)
	write              func(service, account, value string) error

	mu      sync.Mutex
	reading *keyringCall
}

// keyringCall outlives a caller that gives up, so that unlocking the keyring
// later still counts, and no second prompt opens meanwhile.
type keyringCall struct {
	account  string
	deadline time.Time
	done     chan struct{}
	value    string
	err      error
}

func systemKeyring(cfg *config.Config) *keyring {
	// Without an address, the library would start a bus of its own.
	reachable := cfg.Env("DBUS_SESSION_BUS_ADDRESS") != ""
	desktop := cfg.Env("DISPLAY")+cfg.Env("WAYLAND_DISPLAY") != ""
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		reachable, desktop = cfg.Env("USER")+cfg.Env("USERNAME") != "", true
	}
	reachable = reachable && cfg.Env(KeyringVariable) != "off"
	return &keyring{reachable: reachable, desktop: reachable && desktop && cfg.Env("SSH_CONNECTION") == "", read: system.Get, write: system.Set}
}

func (r *keyring) get(ctx context.Context, account string) (string, error) {
	if !r.reachable {
		return "", errNoKeyring
	}
	r.mu.Lock()
	if r.reading == nil || r.reading.account != account || r.reading.finished() && r.reading.err != nil {
		r.reading = startCall(account, func() (string, error) { return r.read(keyringService, account) })
	}
	call := r.reading
	r.mu.Unlock()
	return call.wait(ctx)
}

func (r *keyring) set(ctx context.Context, account, value string) error {
	_, err := startCall(account, func() (string, error) { return "", r.write(keyringService, account, value) }).wait(ctx)
	return err
}

func startCall(account string, do func() (string, error)) *keyringCall {
	call := &keyringCall{account: account, deadline: time.Now().Add(keyringPatience), done: make(chan struct{})}
	go func() {
		defer close(call.done)
		call.value, call.err = do()
	}()
	return call
}

func (c *keyringCall) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *keyringCall) wait(ctx context.Context) (string, error) {
	select {
	case <-c.done:
	case <-time.After(time.Until(c.deadline)):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if !c.finished() {
		return "", errKeyringSilent
	}
	return c.value, c.err
}
