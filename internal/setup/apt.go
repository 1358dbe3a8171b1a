package setup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"halley/internal/config"
)

// apt installs Debian packages.
type apt struct {
	path string
	root bool
	// attended is set if someone is there to type sudo's password.
	attended bool
	progress io.Writer
}

func newApt(cfg *config.Config, progress io.Writer) apt {
	return apt{path: cfg.Env("PATH"), root: os.Geteuid() == 0, attended: term.IsTerminal(int(os.Stdin.Fd())), progress: progress}
}

func (a apt) install(ctx context.Context, packages ...string) error {
	names := strings.Join(packages, " ")
	prefix, err := a.commandLine(names)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.progress, "Installing with apt-get: %s\n", names)
	// One broken source makes the update fail, while the install may still work.
	_, _ = run(ctx, slices.Concat(prefix, []string{"update"}))
	output, err := run(ctx, slices.Concat(prefix, []string{"install", "--yes", "--no-install-recommends"}, packages))
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("The install failed (%s). Run it yourself: sudo apt-get install %s", cmp.Or(lines[len(lines)-1], err.Error()), names)
}

// commandLine is apt-get with all that goes before its verb.
func (a apt) commandLine(names string) ([]string, error) {
	aptGet, sudo := a.find("apt-get"), a.find("sudo")
	line := []string{"/usr/bin/env", "DEBIAN_FRONTEND=noninteractive", aptGet, "-q", "-o", "DPkg::Lock::Timeout=120"}
	switch {
	case aptGet == "":
		return nil, fmt.Errorf("This system has no apt-get. With its own package manager, install what Debian calls: %s", names)
	case a.root:
		return line, nil
	case sudo == "":
		return nil, fmt.Errorf("Only root can install system packages, and there is no sudo. As root, run: apt-get install %s", names)
	case a.attended:
		return slices.Concat([]string{sudo}, line), nil
	}
	return slices.Concat([]string{sudo, "-n"}, line), nil
}

func (a apt) find(name string) string {
	for _, folder := range filepath.SplitList(a.path) {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// run interrupts a cancelled command rather than kill it, which would leave
// dpkg's database half written.
func run(ctx context.Context, line []string) ([]byte, error) {
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = time.Minute
	return command.CombinedOutput()
}
