// Package twousers runs a package's tests both as root and as an ordinary user.
package twousers

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const nobody = 65534

// Run runs the tests and returns their exit status. For root, it then runs them
// again as an ordinary user.
func Run(m *testing.M) int {
	status := m.Run()
	if status != 0 || os.Geteuid() != 0 || flag.Lookup("test.bench").Value.String() != "" {
		return status
	}
	if err := runAsNobody(); err != nil {
		fmt.Println("FAIL as an ordinary user:", err)
		return 1
	}
	return 0
}

func runAsNobody() error {
	home, err := os.MkdirTemp("", "halley-user-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if err := os.Chown(home, nobody, nobody); err != nil {
		return err
	}
	// The test binary lies in a folder that only root may enter.
	binary, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	name := filepath.Join(home, "tests")
	if err := os.WriteFile(name, binary, 0o755); err != nil {
		return err
	}
	if err := os.Chown(name, nobody, nobody); err != nil {
		return err
	}
	cmd := exec.Command(name)
	// Flags that name files are left out: those files are root's.
	for _, name := range []string{"test.run", "test.skip", "test.count", "test.v", "test.timeout"} {
		cmd.Args = append(cmd.Args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, os.Stdout, os.Stderr
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd.Run()
}
