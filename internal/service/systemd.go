package service

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// unitText has none of systemd's confinements, since most would take from
// bubblewrap the namespaces and mounts that it isolates commands with.
const unitText = `# %s
[Unit]
Description=Halley
%sStartLimitIntervalSec=0

[Service]
ExecStart=%s
Restart=on-failure
RestartSec=5
# The server ends its sandboxes itself, once their work is recorded.
KillMode=mixed
TimeoutStopSec=30
# A command that runs out of memory must not take the server with it.
OOMPolicy=continue

[Install]
WantedBy=%s
`

type systemd struct {
	Machine
	user bool
}

func (s systemd) control(ctx context.Context, args ...string) (string, error) {
	if s.user {
		args = append([]string{"--user"}, args...)
	}
	return run(ctx, "systemctl", args...)
}

func (s systemd) probe(ctx context.Context) error {
	_, err := s.control(ctx, "show", "--property=Version")
	if err == nil {
		return nil
	}
	if _, systemErr := run(ctx, "systemctl", "show", "--property=Version"); s.user && systemErr == nil {
		return fmt.Errorf("systemd runs, but not for your user: %w. Log in as that user, over SSH for one, and not through su or sudo.", err)
	}
	return noManager(err.Error())
}

func (s systemd) file(name string) string {
	if !s.user {
		return filepath.Join(s.SystemUnits, name+".service")
	}
	settings := s.Config.Env("XDG_CONFIG_HOME")
	if !filepath.IsAbs(settings) {
		settings = filepath.Join(s.Config.Env("HOME"), ".config")
	}
	return filepath.Join(settings, "systemd", "user", name+".service")
}

func (s systemd) describe(_, home, executable string) ([]byte, error) {
	if strings.ContainsAny(executable, `"'\`) {
		return nil, refusal("systemd runs no program with a quote or a backslash in its path. Move %s, to ~/.local/bin for one.", executable)
	}
	// systemd expands variables in arguments, but not in the program's path.
	words := []string{unitWord(executable)}
	for _, argument := range arguments(home) {
		words = append(words, unitWord(strings.ReplaceAll(argument, "$", "$$")))
	}
	order, target := "Wants=network-online.target\nAfter=network-online.target\n", "multi-user.target"
	if s.user {
		order, target = "", "default.target"
	}
	return fmt.Appendf(nil, unitText, mark(home), order, strings.Join(words, " "), target), nil
}

func unitWord(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

func (s systemd) start(ctx context.Context, record Record) ([]string, error) {
	unit := record.Name + ".service"
	for _, step := range [][]string{{"daemon-reload"}, {"enable", unit}, {"restart", unit}} {
		if _, err := s.control(ctx, step...); err != nil {
			return nil, fmt.Errorf("The service is written, but not started: %w.", err)
		}
	}
	if s.user && !s.lingers(ctx) {
		if _, err := run(ctx, "loginctl", "--no-ask-password", "enable-linger", strconv.Itoa(s.UID)); err != nil {
			return []string{fmt.Sprintf("%v.", err)}, nil
		}
	}
	return nil, nil
}

// lingers reports whether the user's services run without a login.
func (s systemd) lingers(ctx context.Context) bool {
	output, err := run(ctx, "loginctl", "show-user", strconv.Itoa(s.UID), "--property=Linger")
	return err == nil && properties(output)["Linger"] == "yes"
}

// remove leaves lingering on, since other services may depend on it.
func (s systemd) remove(ctx context.Context, record Record) error {
	if _, err := s.control(ctx, "disable", "--now", record.Name+".service"); err != nil {
		return fmt.Errorf("The service cannot be stopped: %w.", err)
	}
	if err := removeFile(record.File); err != nil {
		return err
	}
	_, err := s.control(ctx, "daemon-reload")
	return err
}

func (s systemd) inspect(ctx context.Context, record Record, status *Status) error {
	output, err := s.control(ctx, "show", record.Name+".service", "--property=ActiveState,SubState,MainPID,UnitFileState")
	if err != nil {
		return fmt.Errorf("The service is installed, but systemd does not say how it stands: %w.", err)
	}
	unit := properties(output)
	status.Running, status.State = unit["ActiveState"] == "active", fmt.Sprintf("%s (%s)", unit["ActiveState"], unit["SubState"])
	status.Failing = unit["ActiveState"] == "failed" || unit["SubState"] == "auto-restart"
	status.PID, _ = strconv.Atoi(unit["MainPID"])
	if unit["UnitFileState"] != "enabled" {
		status.Warnings = append(status.Warnings, "The service is not enabled, so it will not start after a reboot. Run `halley service install` again.")
	}
	if s.user && !s.lingers(ctx) {
		status.Warnings = append(status.Warnings,
			fmt.Sprintf("Halley runs only while you are logged in. To change that, run `sudo loginctl enable-linger %d`.", s.UID))
	}
	return nil
}

func properties(output string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		found[name] = value
	}
	return found
}

func (s systemd) logs(name, _ string) string {
	if s.user {
		return "journalctl --user-unit " + name
	}
	return "journalctl --unit " + name
}
