package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"halley/internal/api"
	"halley/internal/config"
)

// Launcher finds the home's server for a command, and starts one if need be.
type Launcher struct {
	Config  *config.Config
	Version string
	// Executable is run as `EXECUTABLE serve --background`. Empty means this
	// program.
	Executable string
	// Env is that server's environment. Nil means this program's.
	Env []string
}

// Attach returns a line to a server with the launcher's settings, keys and
// version. If another one cannot be replaced, the line is to that, and warning
// says so to the user.
func (l Launcher) Attach(ctx context.Context) (line *Line, warning string, err error) {
	wanted := fingerprint(l.Config, l.Version, l.executable())
	var found api.ServerInfo
	line, err = l.attach(ctx, func(line *Line) bool {
		found = line.Info
		// A look from a shell with no keys must not leave the schedules without a model.
		needsItsKeys := found.Busy && found.Fingerprint.Keys != "" && wanted.Keys == ""
		return found.Background && !needsItsKeys && len(differences(found, wanted)) > 0
	})
	if err != nil {
		return nil, "", err
	}
	other := strings.Join(differences(line.Info, wanted), " and ")
	switch {
	case other == "" && found.Busy && len(differences(found, wanted)) > 0:
		warning = "Halley's server was restarted. Its schedules and waits go on with this command's build, settings and keys."
	case other == "":
	case line.Info.Background:
		warning = fmt.Sprintf("Halley's server is busy, so it goes on with %s than this command's. To change that now, run `halley stop`; its tasks go on at the next command.", other)
	default:
		warning = fmt.Sprintf("`halley serve` (process %d) was started with %s than this command's, and goes on so. Start it again to change that.", line.Info.PID, other)
	}
	return line, warning, nil
}

// Reattach takes any server, so that two clients that have lost theirs do not
// go on replacing each other's.
func (l Launcher) Reattach(ctx context.Context) (*Line, error) {
	return l.attach(ctx, func(*Line) bool { return false })
}

func (l Launcher) attach(ctx context.Context, outdated func(*Line) bool) (*Line, error) {
	home := Of(l.Config)
	line, err := home.Call(ctx)
	switch {
	case err == nil && !outdated(line):
		return line, nil
	case err == nil:
		// An open line would make the server look busy to whoever has the turn.
		line.Close()
	case !errors.Is(err, ErrNoServer):
		return nil, err
	}

	turn, err := home.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	if line, err = home.Call(ctx); err == nil {
		if !outdated(line) {
			return line, nil
		}
		if err = line.Stop(ctx, StopIfIdle); errors.Is(err, errBusy) {
			return line, nil
		}
		line.Close()
	}
	if err != nil && !errors.Is(err, ErrNoServer) {
		return nil, err
	}
	if err := l.start(ctx); err != nil {
		return nil, err
	}
	if line, err = home.Call(ctx); errors.Is(err, ErrNoServer) {
		return nil, fmt.Errorf("Halley's server started and ended at once. %s may say why.", home.Log())
	}
	return line, err
}

func (l Launcher) executable() string {
	// If the system cannot say, starting fails with a message of its own.
	self, _ := os.Executable()
	return cmp.Or(l.Executable, self)
}
