package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Limits on commands. Address space has none, since Node.js reserves far more
// of it than it uses.
const (
	maxProcesses  = 2048
	maxCPUSeconds = 4 * 60 * 60
	// A process may have half of the machine's memory as data, or this if it is more.
	minDataBytes = 2 << 30
)

// shell starts commands inside the sandbox.
type shell struct {
	program string
	prelude string
	noInput *os.File
}

func newShell() (shell, error) {
	program, err := exec.LookPath("bash")
	if err != nil {
		return shell{}, err
	}
	noInput, err := os.Open(os.DevNull)
	if err != nil {
		return shell{}, err
	}
	var machine unix.Sysinfo_t
	if err := unix.Sysinfo(&machine); err != nil {
		return shell{}, err
	}
	memory := uint64(machine.Totalram) * uint64(machine.Unit) //nolint:unconvert // Narrower on 32-bit machines.
	// The shell sets the limits, so that the guest has room when a command is at
	// them. It reads the script from a descriptor: an argument holds only 128 KB,
	// and would make `pkill -f server.py` match the shell that runs it.
	prelude := fmt.Sprintf(`ulimit -c 0 -u %d -t %d -d %d || exit; IFS= read -rd '' -u 3 __script; exec 3<&-; eval -- "$__script"`,
		allowed(unix.RLIMIT_NPROC, maxProcesses),
		allowed(unix.RLIMIT_CPU, maxCPUSeconds),
		allowed(unix.RLIMIT_DATA, max(memory/2, minDataBytes))>>10)
	return shell{program: program, prelude: prelude, noInput: noInput}, nil
}

// allowed lowers a limit to the one that Halley itself runs under.
func allowed(resource int, want uint64) uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return want
	}
	return min(want, limit.Max)
}

// start returns the pipe that has the script's standard output and error.
func (s shell) start(request runRequest, table *processTable) (*os.File, *family, error) {
	text, err := memoryFile([]byte(request.Script))
	if err != nil {
		return nil, nil, err
	}
	defer text.Close()
	output, input, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer input.Close()
	family, err := table.start(func(mark string) (int, error) {
		return syscall.ForkExec(s.program, []string{"bash", "-c", s.prelude}, &syscall.ProcAttr{
			Dir: WorkspacePath,
			// Of two entries with one name, bash takes the later.
			Env:   slices.Concat(request.Environment, os.Environ(), []string{mark}),
			Files: []uintptr{s.noInput.Fd(), input.Fd(), input.Fd(), text.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	})
	if err != nil {
		output.Close()
		return nil, nil, err
	}
	return output, family, nil
}

// memoryFile returns a file that has no name, ready to be read.
func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("halley", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "memory")
	if _, err := file.WriteAt(content, 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
