package share

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// git runs the host's git. It is only ever given Halley's own copies and the
// user's own checkout, never a folder that a command can write in.
type git struct {
	dir string
	env []string
	// settings holds keys and values in turn.
	settings []string
}

// baseSettings let git run no hook or helper, start nothing that outlives it,
// and reach no server unless a relay allows that.
var baseSettings = []string{
	"core.hooksPath", os.DevNull, "core.fsmonitor", "false", "core.attributesFile", os.DevNull, "core.excludesFile", os.DevNull,
	"core.fsync", "committed", "core.fsyncMethod", "batch", "gc.auto", "0", "maintenance.auto", "false", "init.templateDir", "", "core.quotePath", "false",
	"protocol.allow", "never", "protocol.file.allow", "always",
}

// git ignores the user's and the system's settings, which could define filters
// that a repository's attributes would then choose.
func (s *Service) git(dir string) git {
	env := []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C"}
	return git{dir: dir, env: append(env, s.inherited("PATH", "SYSTEMROOT", "TMPDIR")...), settings: baseSettings}
}

func (s *Service) inherited(names ...string) (env []string) {
	for _, name := range names {
		if value := s.cfg.Env(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// author is who the user's own git would name in that folder.
func (s *Service) author(ctx context.Context, dir string) (name, email string) {
	theirs := git{dir: dir, env: s.inherited("PATH", "SYSTEMROOT", "HOME", "USERPROFILE", "XDG_CONFIG_HOME")}
	name, _ = theirs.run(ctx, "config", "user.name")
	email, _ = theirs.run(ctx, "config", "user.email")
	return cmp.Or(name, "Halley"), cmp.Or(email, "halley@localhost")
}

func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withSettings(settings ...string) git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// command passes settings by the environment, which other users cannot read.
func (g git) command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", arguments...)
	command.Dir, command.WaitDelay = g.dir, 200*time.Millisecond
	command.Env = slices.Concat(g.env, []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(g.settings)/2)})
	for i := 0; i < len(g.settings); i += 2 {
		command.Env = append(command.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i/2, g.settings[i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i/2, g.settings[i+1]))
	}
	return command
}

// run returns the output without its last line break.
func (g git) run(ctx context.Context, arguments ...string) (string, error) {
	return g.feed(ctx, nil, arguments...)
}

// maxOutput is far more than any request shows.
const maxOutput = 4 * maxShownDiff

func (g git) feed(ctx context.Context, input io.Reader, arguments ...string) (string, error) {
	output, err := g.output(ctx, input, arguments...)
	return strings.TrimSuffix(output, "\n"), err
}

func (g git) output(ctx context.Context, input io.Reader, arguments ...string) (string, error) {
	output, complaints := &head{room: maxOutput}, &head{room: 4000}
	command := g.command(ctx, arguments...)
	command.Stdin, command.Stdout, command.Stderr = input, output, complaints
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = cmp.Or(ctx.Err(), fmt.Errorf("git %s failed: %s", arguments[0], strings.TrimSpace(complaints.kept.String())))
	}
	return output.kept.String(), err
}

// has reports whether the repository holds a commit.
func (g git) has(ctx context.Context, commit string) bool {
	_, err := g.run(ctx, "cat-file", "-e", commit+"^{commit}")
	return err == nil
}

// head keeps the start of what is written to it.
type head struct {
	kept bytes.Buffer
	room int
}

func (h *head) Write(content []byte) (int, error) {
	h.kept.Write(content[:min(len(content), h.room-h.kept.Len())])
	return len(content), nil
}
