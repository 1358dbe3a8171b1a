package service

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"howett.net/plist"
)

// unloadPoll is how often launchd is asked whether it has let go of an agent.
const unloadPoll = 100 * time.Millisecond

type launchd struct{ Machine }

// agent has the keys of launchd.plist(5) that Halley sets.
type agent struct {
	Label             string
	ProgramArguments  []string
	RunAtLoad         bool
	KeepAlive         struct{ SuccessfulExit bool }
	ThrottleInterval  int
	ExitTimeOut       int
	StandardOutPath   string
	StandardErrorPath string
}

func label(name string) string { return "local." + name }

func (l launchd) domain() string { return "gui/" + strconv.Itoa(l.UID) }

func (l launchd) target(name string) string { return l.domain() + "/" + label(name) }

func (l launchd) probe(ctx context.Context) error {
	if _, err := run(ctx, "launchctl", "print", l.domain()); err != nil {
		return fmt.Errorf("launchd has no desktop session for your user: %w. Log in at the screen, and run this without sudo.", err)
	}
	return nil
}

func (l launchd) file(name string) string {
	return filepath.Join(l.Config.Env("HOME"), "Library", "LaunchAgents", label(name)+".plist")
}

func (l launchd) describe(name, home, executable string) ([]byte, error) {
	text, err := plist.MarshalIndent(agent{
		Label: label(name), ProgramArguments: append([]string{executable}, arguments(home)...),
		RunAtLoad: true, ThrottleInterval: 5, ExitTimeOut: 30,
		StandardOutPath: l.logs(name, home), StandardErrorPath: l.logs(name, home),
	}, plist.XMLFormat, "\t")
	return fmt.Appendf(text, "\n<!-- %s -->\n", mark(home)), err
}

func (l launchd) start(ctx context.Context, record Record) ([]string, error) {
	if err := l.unload(ctx, record.Name); err != nil {
		return nil, err
	}
	for _, step := range [][]string{{"enable", l.target(record.Name)}, {"bootstrap", l.domain(), record.File}} {
		if _, err := run(ctx, "launchctl", step...); err != nil {
			return nil, fmt.Errorf("The service is written, but not started: %w.", err)
		}
	}
	return nil, nil
}

// unload waits, since bootout can return while the agent is still leaving.
func (l launchd) unload(ctx context.Context, name string) error {
	loaded := func() bool {
		_, err := run(ctx, "launchctl", "print", l.target(name))
		return err == nil
	}
	if !loaded() {
		return ctx.Err()
	}
	_, refused := run(ctx, "launchctl", "bootout", l.target(name))
	for deadline := time.Now().Add(40 * time.Second); loaded(); time.Sleep(unloadPoll) {
		if time.Now().Before(deadline) {
			continue
		}
		if refused != nil {
			return fmt.Errorf("The service cannot be stopped: %w.", refused)
		}
		return fmt.Errorf("The service does not stop. `launchctl print %s` says how it stands.", l.target(name))
	}
	return ctx.Err()
}

func (l launchd) remove(ctx context.Context, record Record) error {
	if err := l.unload(ctx, record.Name); err != nil {
		return err
	}
	return removeFile(record.File)
}

func (l launchd) inspect(ctx context.Context, record Record, status *Status) error {
	status.State = "not loaded"
	// It fails for an agent that is not loaded.
	output, _ := run(ctx, "launchctl", "print", l.target(record.Name))
	for line := range strings.Lines(output) {
		// Deeper lines describe other things, with states of their own.
		switch name, value, _ := strings.Cut(strings.TrimRight(line, "\n"), " = "); name {
		case "\tstate":
			status.State, status.Running = value, value == "running"
		case "\tpid":
			status.PID, _ = strconv.Atoi(value)
		}
	}
	return ctx.Err()
}

func (launchd) logs(_, home string) string { return filepath.Join(home, "service.log") }
