//go:build unix

package pgtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// nobody is the conventional id of the user and group that own nothing.
const nobody = 65534

// confine makes command run in folder, as a user that PostgreSQL accepts: it
// refuses root. A process group of its own keeps Ctrl-C from ending the
// supervisor before it has cleaned up.
func confine(command *exec.Cmd, folder string) error {
	command.Dir = folder
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() != 0 {
		return nil
	}
	command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	if err := os.Chown(filepath.Join(folder, "password"), nobody, nobody); err != nil {
		return err
	}
	return os.Chown(folder, nobody, nobody)
}
