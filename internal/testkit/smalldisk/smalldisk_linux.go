package smalldisk

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const (
	folderVariable = "SMALL_DISK"
	stageVariable  = "SMALL_DISK_STAGE"
	ordinaryUser   = 1000
	tmpfsMagic     = 0x01021994
)

// Size is that of the disk, in bytes.
const Size = 80 << 20

// Run runs a top-level test again in a mount namespace of its own, and there calls
// test with a folder on a tmpfs of Size. That process also gets environment.
func Run(t *testing.T, environment []string, test func(disk string)) {
	switch disk := os.Getenv(folderVariable); os.Getenv(stageVariable) {
	case "":
		t.Parallel()
		// The name of t.TempDir can be too long for a socket.
		disk, err := os.MkdirTemp("", "disk-")
		if err != nil {
			t.Fatal(err)
		}
		defer os.Remove(disk)
		namespaces, stage := &syscall.SysProcAttr{}, "mount"
		if os.Geteuid() != 0 {
			namespaces, stage = becoming(0), "mount and drop"
		}
		namespaces.Unshareflags = syscall.CLONE_NEWNS
		again(t, namespaces, append(environment, folderVariable+"="+disk, stageVariable+"="+stage)...)
	case "mount":
		mount(t, disk)
		test(checked(t, disk))
	case "mount and drop":
		mount(t, disk)
		// A root that has no other user to turn into could start no sandbox.
		again(t, becoming(ordinaryUser), stageVariable+"=test")
	default:
		test(checked(t, disk))
	}
}

func becoming(id int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}},
	}
}

func again(t *testing.T, namespaces *syscall.SysProcAttr, environment ...string) {
	command := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	command.SysProcAttr, command.Env = namespaces, append(os.Environ(), environment...)
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("on a small disk: %v\n%s", err, output)
	}
}

func mount(t *testing.T, disk string) {
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size="+strconv.Itoa(Size)); err != nil {
		t.Fatal(err)
	}
}

// checked keeps a stray variable from turning a test on a real disk.
func checked(t *testing.T, disk string) string {
	if !isSmall(disk) {
		t.Fatalf("%q is not a small disk", disk)
	}
	return disk
}

func isSmall(disk string) bool {
	var stat syscall.Statfs_t
	return syscall.Statfs(disk, &stat) == nil && stat.Type == tmpfsMagic && stat.Blocks*uint64(stat.Bsize) == Size
}

// Fill leaves not a byte free on the disk, until the test calls free.
func Fill(t *testing.T, disk string) (free func()) {
	if !isSmall(disk) {
		t.Errorf("%q is not a small disk", disk)
		return func() {}
	}
	name := filepath.Join(disk, "ballast")
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if _ = file.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Error(err)
	}
	return func() {
		if err := os.Remove(name); err != nil {
			t.Error(err)
		}
	}
}
