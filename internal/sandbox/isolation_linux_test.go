package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestACommandSeesNoFileOfHalleyOrAnotherTask(t *testing.T) {
	m := newTestManager(t)
	settings := filepath.Join(m.cfg.Home, "config.toml")
	must(t, os.WriteFile(settings, []byte("private"), 0o644))
	inherited, err := syscall.Open(m.cfg.Home, syscall.O_RDONLY, 0)
	must(t, err)
	defer syscall.Close(inherited)
	run(t, m, "other", "touch /workspace/of-other ~/of-other /tmp/of-other /dev/shm/of-other")
	begin(t, m, "other", "echo; sleep 600", false)

	for _, name := range []string{settings, m.cfg.Task("other").Workspace, "/workspace/../other", "/root", "/etc/shadow", "/run", "/sys"} {
		same(t, run(t, m, "task", fmt.Sprintf("test -e %s && echo %[1]s is there; true", name)), "")
	}
	same(t, run(t, m, "task", "find /workspace /home /tmp /dev /opt /var -name of-other; "+countSleepers), "0")
	same(t, run(t, m, "task", "ls /proc/$$/fd; true"), "0\n1\n2")
}

func TestACommandGetsNothingOfHalleysEnvironment(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "key-of-the-host")
	m := newTestManager(t)
	seen := run(t, m, "task", "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true")
	if strings.Contains(seen, "key-of-the-host") || !strings.Contains(seen, "HOME=/home/task") {
		t.Errorf("the command saw:\n%s", seen)
	}
	same(t, run(t, m, "task", "cat /proc/1/environ /proc/1/fd/0 2>&1 | grep -c denied"), "2")
}

func TestACommandReachesNoAddress(t *testing.T) {
	m := newTestManager(t)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer tcp.Close()
	name := fmt.Sprint("halley-test-", os.Getpid())
	abstract, err := net.Listen("unix", "@"+name)
	must(t, err)
	defer abstract.Close()

	same(t, run(t, m, "task", fmt.Sprintf(`python3 -c '
import socket
for family, address in (socket.AF_INET, ("127.0.0.1", %d)), (socket.AF_UNIX, "\0%s"):
    print(socket.socket(family).connect_ex(address))
own = socket.create_server(("localhost", 0))
print(socket.socket().connect_ex(own.getsockname()))'`, tcp.Addr().(*net.TCPAddr).Port, name)), fmt.Sprintf("%d\n%[1]d\n0", int(unix.ECONNREFUSED)))
	same(t, run(t, m, "task", "tail -n +2 /proc/net/route; grep -sv ' lo$' /proc/net/ipv6_route; true"), "")
}

func TestACommandHasNoPrivilege(t *testing.T) {
	m := newTestManager(t)
	same(t, run(t, m, "task", "id -un; grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2; touch made"),
		"task\n0000000000000000\n0000000000000000\n1\n2")
	same(t, run(t, m, "task", "for f in / /usr /etc /etc/passwd /opt/halley /dev /proc/sys/kernel/core_pattern; do test -w $f && echo $f; done; true"), "")

	info, err := os.Stat(filepath.Join(m.cfg.Task("task").Workspace, "made"))
	must(t, err)
	want := os.Geteuid()
	if want == 0 {
		want = unprivilegedID
	}
	if owner := info.Sys().(*syscall.Stat_t); int(owner.Uid) != want || owner.Gid == 0 && os.Geteuid() == 0 {
		t.Errorf("on the host, commands are %d:%d, want user %d", owner.Uid, owner.Gid, want)
	}
	if mounts, _ := os.ReadFile("/proc/self/mountinfo"); strings.Contains(string(mounts), m.cfg.Home) {
		t.Errorf("the host's mounts changed:\n%s", mounts)
	}
}

func TestTheFilterRefusesCalls(t *testing.T) {
	m := newTestManager(t)
	got := run(t, m, "task", fmt.Sprintf(`python3 -c '
import ctypes, errno, threading
libc = ctypes.CDLL(None, use_errno=True)
for call in (%d, %d), (%d, 0), (%d, 0), (%d, %d, 1, 0):
    print(libc.syscall(*call), errno.errorcode[ctypes.get_errno()])
threading.Thread(target=print, args=["threads work"]).start()'`,
		unix.SYS_UNSHARE, unix.CLONE_NEWUSER, unix.SYS_KEYCTL, unix.SYS_IO_URING_SETUP, unix.SYS_SOCKET, unix.AF_PACKET))
	same(t, got, "-1 EPERM\n-1 EPERM\n-1 ENOSYS\n-1 EAFNOSUPPORT\nthreads work")
}

func TestLimitsAreSetAndCannotBeRaised(t *testing.T) {
	m := newTestManager(t)
	limits := strings.Fields(run(t, m, "task", "ulimit -Hu; ulimit -Ht; ulimit -Hd; ulimit -Hv"))
	if slices.Index(limits, "unlimited") != 3 {
		t.Errorf("processes, CPU, data and address space are limited to %v", limits)
	}
	same(t, run(t, m, "task", "ulimit -u unlimited 2>/dev/null || echo refused"), "refused")
}

func TestCommandsCannotEndTheGuest(t *testing.T) {
	m := newTestManager(t)
	run(t, m, "task", "touch /dev/shm/same; for s in HUP INT QUIT TERM KILL STOP ABRT SEGV; do kill -$s $PPID; done")
	// Signals 32 and 33 are glibc's own, which its posix_spawn leaves ignored, as under make.
	same(t, run(t, m, "task", "ls /dev/shm; echo $((0x$(grep SigIgn /proc/self/status | cut -f2) & ~(3<<31)))"), "same\n0")
}

func TestAHomeInsideAShownFolderIsCovered(t *testing.T) {
	shown := outsideTemp(t)
	home := filepath.Join(shown, "halley")
	must(t, os.Mkdir(home, 0o755))
	must(t, os.WriteFile(filepath.Join(home, "config.toml"), nil, 0o644))
	mounts, err := taskMounts(newTestManager(t).cfg, "task")
	must(t, err)
	g, err := launch(t.Context(), layout{mounts: append(mounts, mount{from: shown, to: shown}), secret: home})
	must(t, err)
	defer g.close()
	var output strings.Builder
	process, err := g.run(Command{Script: "cd " + shown + " && find .", Output: &output})
	must(t, err)
	<-process.Ended()
	same(t, output.String(), ".\n./halley\n")
}

// outsideTemp returns a folder that any user can write and that a sandbox can
// show at its own path, as it cannot one in /tmp.
func outsideTemp(t *testing.T) string {
	folder, err := os.MkdirTemp("/var/tmp", "halley-test-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	must(t, os.Chmod(folder, 0o755))
	return folder
}
