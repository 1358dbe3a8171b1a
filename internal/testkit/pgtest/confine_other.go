//go:build !unix

package pgtest

import "os/exec"

func confine(command *exec.Cmd, folder string) error {
	command.Dir = folder
	return nil
}
