//go:build unix

package localmodel

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// watcher waits beside the program for the end of a pipe that only Halley
// holds, and then kills the process group. The system closes that pipe however
// Halley ends. Unlike a parent-death signal, this works on macOS too, and on a
// program that is started by a wrapper script.
const watcher = `(read -r _ <&3; kill -9 0) & exec "$@" 3<&-`

func tiedCommand(program string, args []string) *exec.Cmd {
	return exec.Command("/bin/sh", append([]string{"-c", watcher, "sh", program}, args...)...)
}

// startTied starts a tiedCommand, which ends when kill is called or Halley ends.
func startTied(command *exec.Cmd) (kill func(), err error) {
	watched, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	command.ExtraFiles = []*os.File{watched}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		held.Close()
		return nil, err
	}
	return sync.OnceFunc(func() { held.Close() }), nil
}
