package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"halley/internal/config"
	"halley/internal/tool"
)

// InstallToolbox builds the toolbox in the cache folder, unless it is there. It
// downloads Python libraries with pip, and installs no system package.
func InstallToolbox(ctx context.Context, cfg *config.Config, progress io.Writer) error {
	if runtime.GOOS != "linux" {
		return Check(ctx, cfg)
	}
	return toolbox.install(ctx, cfg, progress)
}

func (r recipe) install(ctx context.Context, cfg *config.Config, progress io.Writer) error {
	folder := r.folder(cfg)
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return fmt.Errorf("make the toolbox's folder: %w", err)
	}
	lock := flock.New(folder + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another install of the toolbox: %w", err)
	}
	defer lock.Close()
	if len(r.mounts(cfg)) > 0 {
		return nil
	}
	// It is built aside, so that an install that is cut off leaves no half toolbox.
	draft := folder + ".draft"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := r.build(ctx, cfg, draft, progress); err != nil {
		return err
	}
	if err := r.verify(ctx, draft); err != nil {
		return err
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return os.Rename(draft, folder)
}

// build makes a Python virtual environment, whose bin folder also leads to the
// programs that live outside /usr.
func (r recipe) build(ctx context.Context, cfg *config.Config, folder string, progress io.Writer) error {
	built := manifest{Python: python.find(ctx)}
	if built.Python == "" {
		return errors.Join(ctx.Err(), errors.New("The toolbox needs Python 3.9 or later with its venv module. Install it (`sudo apt-get install python3-venv`), then run `halley setup toolbox`."))
	}
	built.Mounts = partsOf(built.Python)
	fmt.Fprintf(progress, "Installing Python libraries for %s\n", built.Python)
	if err := runStep(ctx, progress, built.Python, "-I", "-m", "venv", "--system-site-packages", folder); err != nil {
		return fmt.Errorf("make the toolbox's Python environment: %w", err)
	}
	bin := filepath.Join(folder, "bin")
	if err := runStep(ctx, progress, filepath.Join(bin, "python3"), r.pipArguments(cfg)...); err != nil {
		return fmt.Errorf("pip could not install the toolbox's libraries. Check the network and pip's settings, then run `halley setup toolbox`: %w", err)
	}
	for _, p := range r.Programs {
		if p.inSystem() {
			continue
		}
		executable := p.find(ctx)
		if executable == "" {
			fmt.Fprintf(progress, "%s is not installed. Commands will have it once you install the package %s.\n", p.Name, p.Package)
			continue
		}
		if err := os.Symlink(executable, filepath.Join(bin, p.Name)); err != nil {
			return err
		}
		built.Mounts = append(built.Mounts, partsOf(executable)...)
	}
	slices.Sort(built.Mounts)
	built.Mounts = slices.Compact(built.Mounts)
	text, err := json.Marshal(built)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, manifestName), text, 0o644); err != nil {
		return err
	}
	return errors.Join(relocateScripts(folder), openToAll(folder))
}

func (r recipe) pipArguments(cfg *config.Config) []string {
	// Wheels only: building from source would run a package's code on the host.
	arguments := []string{"-I", "-m", "pip", "install", "--quiet", "--no-input", "--no-user", "--ignore-installed",
		"--disable-pip-version-check", "--no-warn-conflicts", "--only-binary", ":all:"}
	if cfg.Network.Proxy != "" {
		arguments = append(arguments, "--proxy", cfg.Network.Proxy)
	}
	if cfg.Network.CAFile != "" {
		arguments = append(arguments, "--cert", cfg.Network.CAFile)
	}
	for _, l := range r.Libraries {
		arguments = append(arguments, l.Requirement)
	}
	return arguments
}

func runStep(ctx context.Context, progress io.Writer, program string, arguments ...string) error {
	cmd := exec.CommandContext(ctx, program, arguments...)
	cmd.Stdout = progress
	var complaints strings.Builder
	cmd.Stderr = &complaints
	cmd.WaitDelay = stopGrace
	err := cmd.Run()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		lines := strings.Split(strings.TrimSpace(complaints.String()), "\n")
		return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-3):], "\n"))
	}
	return nil
}

// relocateScripts makes scripts such as pip name the interpreter by the path
// that it has in a sandbox.
func relocateScripts(folder string) error {
	entries, err := os.ReadDir(filepath.Join(folder, "bin"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		name := filepath.Join(folder, "bin", entry.Name())
		script, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(name, bytes.ReplaceAll(script, []byte(folder), []byte(toolboxPath)), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// openToAll undoes a strict umask, since root's commands run as another user.
func openToAll(folder string) error {
	return filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(name, 0o755)
		}
		return os.Chmod(name, 0o644)
	})
}

// verify imports the libraries where they will be used. On a machine that cannot
// isolate yet, the toolbox is kept for when it can.
func (r recipe) verify(ctx context.Context, folder string) error {
	var modules []string
	for _, l := range r.Libraries {
		modules = append(modules, l.Module)
	}
	err := try(ctx, toolboxMounts(folder), "python3 -c 'import "+strings.Join(modules, ", ")+"'")
	if _, noSandbox := errors.AsType[*tool.UnavailableError](err); err != nil && !noSandbox {
		return fmt.Errorf("The toolbox does not work. Install the system's Python (`sudo apt-get install python3-venv`), then run `halley setup toolbox`: %w", err)
	}
	return nil
}
