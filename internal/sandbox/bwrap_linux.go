package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const guestPath = "/opt/halley"

// launch starts a guest under bubblewrap.
func launch(ctx context.Context, plan layout) (*guest, error) {
	if auditArchitecture() == 0 {
		return nil, unavailable("Halley has no sandbox for " + runtime.GOARCH + " processors. Run it on x86-64, 64-bit Arm or RISC-V.")
	}
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, unavailable(noBubblewrap)
	}
	g, complaint, err := launchWith(ctx, program, plan, true)
	if strings.Contains(complaint, "Unknown option --disable-userns") {
		// Before 0.8 (Ubuntu 22.04, RHEL 9), the seccomp filter alone refuses user namespaces.
		g, complaint, err = launchWith(ctx, program, plan, false)
	}
	if err != nil && ctx.Err() == nil {
		return nil, unavailable(diagnose(strings.TrimSpace(complaint), err, os.DirFS("/")))
	}
	return g, err
}

// launchWith also returns what bwrap printed, if it failed.
func launchWith(ctx context.Context, program string, plan layout, recent bool) (*guest, string, error) {
	call := &invocation{program: program}
	defer call.closeFiles()
	if err := call.describe(plan, recent); err != nil {
		return nil, "", err
	}
	guestIn, toGuest, err := os.Pipe()
	if err != nil {
		return nil, "", err
	}
	fromGuest, guestOut, err := os.Pipe()
	if err != nil {
		guestIn.Close()
		toGuest.Close()
		return nil, "", err
	}
	stream := duplex{fromGuest, toGuest}
	complaints := &firstBytes{}
	cmd := &exec.Cmd{
		Dir: "/", Env: []string{}, ExtraFiles: call.files,
		Stdin: guestIn, Stdout: guestOut, Stderr: complaints,
		// A session of its own keeps the terminal's Ctrl-C from reaching it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	started, ended := make(chan error), make(chan struct{})
	// --die-with-parent watches the thread that forked, so that thread must last.
	go onSpareThread(func() {
		defer close(ended)
		err := call.start(cmd)
		if started <- err; err == nil {
			_ = cmd.Wait()
		}
	})
	err = <-started
	guestIn.Close()
	guestOut.Close()
	if err != nil {
		stream.Close()
		return nil, "", err
	}
	g, err := connect(ctx, stream, ended, func() { _ = cmd.Process.Kill() })
	if err != nil {
		return nil, string(complaints.kept), err
	}
	return g, "", nil
}

// invocation is a command line for bwrap in the making.
type invocation struct {
	program   string
	arguments []string
	files     []*os.File
	// private indexes the arguments that name files which only Halley's user may reach.
	private []int
}

func (c *invocation) add(arguments ...string) { c.arguments = append(c.arguments, arguments...) }

func (c *invocation) bind(m mount) {
	option := "--ro-bind"
	if m.writable {
		option = "--bind"
	}
	c.private = append(c.private, len(c.arguments)+1)
	c.add(option, m.from, m.to)
}

// pass returns the number under which bwrap inherits a file.
func (c *invocation) pass(file *os.File) string {
	c.files = append(c.files, file)
	return strconv.Itoa(2 + len(c.files))
}

func (c *invocation) closeFiles() {
	for _, file := range c.files {
		file.Close()
	}
}

func (c *invocation) describe(plan layout, recent bool) error {
	c.add("--unshare-all", "--unshare-user")
	if recent {
		c.add("--disable-userns")
	}
	c.add("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--clearenv", "--as-pid-1",
		"--uid", insideID, "--gid", insideID, "--hostname", hostname, "--proc", "/proc", "--dev", "/dev")
	for _, folder := range []string{"/dev/shm", "/var/tmp"} {
		if recent {
			c.add("--size", strconv.Itoa(memoryFolderBytes))
		}
		c.add("--tmpfs", folder)
	}
	c.add("--remount-ro", "/dev")
	shown := c.addSystem()
	for _, m := range plan.mounts {
		if c.bind(m); m.from == m.to {
			shown = append(shown, m.from)
		}
	}
	c.hide(plan.secret, shown)
	c.add("--perms", "0755", "--dir", settingsPath)
	for _, own := range append([]ownFile{{authorityPath, string(plan.authority)}}, ownFiles...) {
		file, err := memoryFile([]byte(own.content))
		if err != nil {
			return err
		}
		c.add("--perms", "0644", "--file", c.pass(file), own.path)
	}
	if err := c.addGuest(); err != nil {
		return err
	}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		c.add("--setenv", name, value)
	}
	filter, err := seccompFilter()
	if err != nil {
		return err
	}
	file, err := memoryFile(filter)
	if err != nil {
		return err
	}
	c.add("--seccomp", c.pass(file), "--remount-ro", "/", "--chdir", WorkspacePath, "--", guestPath, guestArgument)
	return nil
}

// addSystem shows the host's programs and libraries, and returns their folders.
func (c *invocation) addSystem() (shown []string) {
	for _, folder := range systemFolders {
		if target, err := os.Readlink(folder); err == nil {
			c.add("--symlink", target, folder)
		} else {
			c.add("--ro-bind-try", folder, folder)
			shown = append(shown, folder)
		}
	}
	c.add("--perms", "0755", "--dir", "/etc", "--symlink", "../proc/self/mounts", "/etc/mtab")
	for _, pattern := range systemSettings {
		matches, _ := filepath.Glob(pattern)
		for _, name := range matches {
			c.add("--ro-bind-try", name, name)
		}
	}
	return shown
}

// hide covers a folder if it lies in one that is shown, as /usr/local/var/halley does.
func (c *invocation) hide(secret string, shown []string) {
	secret, err := filepath.EvalSymlinks(secret)
	if err != nil {
		return
	}
	for _, folder := range shown {
		if within(secret, folder) {
			c.add("--tmpfs", secret, "--remount-ro", secret)
			return
		}
	}
}

// addGuest shows this very binary. It is copied if an upgrade has replaced its
// file, or if the user that commands run as may not run it.
func (c *invocation) addGuest() error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	running, err := self.Stat()
	if err != nil {
		self.Close()
		return err
	}
	name, _ := os.Executable()
	onDisk, err := os.Stat(name)
	if err == nil && os.SameFile(running, onDisk) && (!runsAsRoot() || running.Mode()&0o005 == 0o005) {
		c.bind(mount{from: name, to: guestPath})
		return self.Close()
	}
	c.add("--perms", "0555", "--file", c.pass(self), guestPath)
	return nil
}

// start must be called on a thread that nothing else will use.
func (c *invocation) start(cmd *exec.Cmd) error {
	if runsAsRoot() {
		paths := []*string{&c.program}
		for _, i := range c.private {
			paths = append(paths, &c.arguments[i])
		}
		if err := stage(paths); err != nil {
			return fmt.Errorf("%w: %w", errCannotDropRoot, err)
		}
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}
	}
	cmd.Path, cmd.Args = c.program, append([]string{"bwrap"}, c.arguments...)
	return cmd.Start()
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept []byte }

func (f *firstBytes) Write(p []byte) (int, error) {
	f.kept = append(f.kept, p[:min(len(p), 2000-len(f.kept))]...)
	return len(p), nil
}
