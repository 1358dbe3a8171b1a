//go:build unix

package instance

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// detach keeps the terminal's signals from a server, and the shell's open files
// too: a pipe or a lock that it inherited would stay held until it left.
func detach(server *exec.Cmd) {
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
