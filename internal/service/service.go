package service

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"halley/internal/config"
	"halley/internal/tool"
)

// DefaultName is the name of a service that is given none.
const DefaultName = "halley"

const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

// commandLimit is longer than a server takes to stop.
const commandLimit = 2 * time.Minute

// Manager says what runs a service.
type Manager string

// The managers.
const (
	SystemdUser   Manager = "systemd-user"
	SystemdSystem Manager = "systemd-system"
	Launchd       Manager = "launchd"
)

// manager is what differs between systemd and launchd.
type manager interface {
	// probe says why no service can be installed, or returns nil.
	probe(ctx context.Context) error
	file(name string) string
	describe(name, home, executable string) ([]byte, error)
	// start also restarts. Its warnings say when the service will not run.
	start(ctx context.Context, record Record) (warnings []string, err error)
	// remove stops the service and deletes its file.
	remove(ctx context.Context, record Record) error
	inspect(ctx context.Context, record Record, status *Status) error
	logs(name, home string) string
}

// Machine is a home, and the system that it is on.
type Machine struct {
	Config *config.Config
	OS     string
	UID    int
	// SystemUnits is the folder of root's units.
	SystemUnits string
}

// Here returns the machine that this program runs on.
func Here(cfg *config.Config) Machine {
	return Machine{Config: cfg, OS: runtime.GOOS, UID: os.Getuid(), SystemUnits: "/etc/systemd/system"}
}

// Options say what to install. An empty Name or Listen stays as it was.
type Options struct {
	Name, Listen string
	// User asks for a user unit even for root.
	User       bool
	Executable string
	// Settings and Keys name the variables that the server gets from this
	// environment. A key that is not set here keeps its earlier value.
	Settings, Keys []string
}

// Status is how a home's service stands.
type Status struct {
	Installed bool    `json:"installed"`
	Manager   Manager `json:"manager,omitempty"`
	Name      string  `json:"name,omitempty"`
	File      string  `json:"file,omitempty"`
	Listen    string  `json:"listen,omitempty"`
	Running   bool    `json:"running"`
	// Failing says that the server ended with an error when it last ran.
	Failing bool `json:"failing,omitempty"`
	// State is the manager's own word.
	State string `json:"state,omitempty"`
	PID   int    `json:"pid,omitempty"`
	// Variables has the names of those that the server is given.
	Variables []string `json:"variables,omitempty"`
	// Logs is the command or the file that shows the server's log.
	Logs     string   `json:"logs,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

func (m Machine) manager(kind Manager) manager {
	if kind == Launchd {
		return launchd{m}
	}
	return systemd{m, kind == SystemdUser}
}

// Install writes the service, or writes it anew, and starts it.
func (m Machine) Install(ctx context.Context, options Options) (warnings []string, err error) {
	home := m.Config.Home
	earlier, err := Read(home)
	if err != nil && !errors.Is(err, ErrNotInstalled) {
		return nil, err
	}
	record := Record{Name: cmp.Or(options.Name, earlier.Name, DefaultName), Listen: cmp.Or(options.Listen, earlier.Listen)}
	if record.Variables, err = m.variables(options, earlier.Variables); err != nil {
		return nil, err
	}
	if err := m.check(record, options.Executable); err != nil {
		return nil, err
	}
	switch {
	case m.OS == "darwin":
		record.Manager = Launchd
	case m.OS != "linux":
		return nil, noManager("Halley can install a service only with systemd or launchd")
	case m.UID == 0 && !options.User && earlier.Manager != SystemdUser:
		record.Manager = SystemdSystem
	default:
		record.Manager = SystemdUser
	}
	manager := m.manager(record.Manager)
	if err := manager.probe(ctx); err != nil {
		return nil, err
	}
	record.File = manager.file(record.Name)
	if _, err := os.Lstat(record.File); err == nil && !belongs(record.File, home) {
		return nil, refusal("%s exists, and is not this home's. Give this service another name, with --name.", record.File)
	}
	description, err := manager.describe(record.Name, home, options.Executable)
	if err != nil {
		return nil, err
	}
	if earlier.File != record.File && belongs(earlier.File, home) {
		if err := m.manager(earlier.Manager).remove(ctx, earlier); err != nil {
			return nil, err
		}
	}
	if err := record.write(home); err != nil {
		return nil, fmt.Errorf("The service's keys cannot be saved: %w.", err)
	}
	if err := replaceFile(record.File, description, 0o644); err != nil {
		return nil, fmt.Errorf("The service cannot be written: %w.", err)
	}
	return manager.start(ctx, record)
}

func (m Machine) check(record Record, executable string) error {
	if strings.Trim(record.Name, nameBytes) != "" || len(record.Name) > 64 || record.Name[0] == '-' {
		return refusal("A service's name has up to 64 letters, digits, - and _, and does not begin with -.")
	}
	if record.Listen != "" {
		_, port, _ := net.SplitHostPort(record.Listen)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return refusal("%.80q is not an address to listen on. Write HOST:PORT, such as 127.0.0.1:1757.", record.Listen)
		}
	}
	if !filepath.IsAbs(m.Config.Env("HOME")) {
		return refusal("HOME is not set to your home folder, which the service needs.")
	}
	if strings.Contains(filepath.ToSlash(executable), "/go-build") {
		return refusal("`go run` deletes this program again. Install Halley with `go install ./cmd/halley`, and run that.")
	}
	for _, path := range []string{m.Config.Home, executable} {
		if strings.ContainsFunc(path, unicode.IsControl) || !utf8.ValidString(path) {
			return refusal("The path %q has a character that a service cannot hold. Move it to a plainer one.", path)
		}
	}
	return nil
}

// Uninstall stops the service, and deletes it with its copy of the keys.
func (m Machine) Uninstall(ctx context.Context) (wasInstalled bool, err error) {
	record, err := Read(m.Config.Home)
	if errors.Is(err, ErrNotInstalled) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if belongs(record.File, m.Config.Home) {
		if err := m.manager(record.Manager).remove(ctx, record); err != nil {
			return true, err
		}
	}
	return true, os.Remove(RecordFile(m.Config.Home))
}

// Status asks the manager how the service stands.
func (m Machine) Status(ctx context.Context) (Status, error) {
	record, err := Read(m.Config.Home)
	if errors.Is(err, ErrNotInstalled) || err == nil && !belongs(record.File, m.Config.Home) {
		return Status{}, nil
	}
	if err != nil {
		return Status{}, err
	}
	manager := m.manager(record.Manager)
	status := Status{
		Installed: true, Manager: record.Manager, Name: record.Name, File: record.File, Listen: record.Listen,
		Variables: names(record.Variables), Logs: manager.logs(record.Name, m.Config.Home),
	}
	err = manager.inspect(ctx, record, &status)
	return status, err
}

// mark is the comment by which a home knows its own service's file, so that it
// never replaces or removes another's.
func mark(home string) string {
	sum := sha256.Sum256([]byte(home))
	return fmt.Sprintf("Written by `halley service install` for home %x.", sum[:8])
}

func belongs(file, home string) bool {
	text, err := os.ReadFile(file)
	return err == nil && bytes.Contains(text, []byte(mark(home)))
}

// arguments are those of the command that a service runs.
func arguments(home string) []string { return []string{"service", "run", home} }

// run returns a program's output, or an error with what it said.
func run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	output, err := exec.CommandContext(ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said := cmp.Or(strings.Join(strings.Fields(string(exit.Stderr)), " "), exit.Error())
		return "", fmt.Errorf("`%s %s` failed: %s", program, strings.Join(args, " "), strings.TrimSuffix(said, "."))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s was not found", program)
	}
	return string(output), err
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func noManager(why string) error {
	return fmt.Errorf("No service manager can be used here: %s. Have whatever starts programs on this machine, such as a container's restart policy, run `halley serve`.", why)
}

func refusal(format string, args ...any) error {
	return &tool.InputError{Message: fmt.Sprintf(format, args...)}
}
