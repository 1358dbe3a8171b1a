package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// refusedCalls reach parts of the kernel that namespaces do not divide, or that
// no task needs and that have often had holes.
var refusedCalls = []uint32{
	unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
	unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_QUOTACTL, unix.SYS_ACCT, unix.SYS_SWAPON, unix.SYS_SWAPOFF,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_REBOOT,
}

// absentCalls pass their arguments in memory, where a filter cannot see them.
// Programs fall back on older calls when told that the kernel lacks these.
var absentCalls = []uint32{
	unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
}

// socketFamilies are those that a network namespace confines. AF_VSOCK, for
// one, would reach the machine's hypervisor.
var socketFamilies = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}

// auditArchitecture is zero on a processor that the filter is not written for.
// Those that it is written for are all little-endian.
func auditArchitecture() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	case "riscv64":
		return unix.AUDIT_ARCH_RISCV64
	}
	return 0
}

// seccompFilter returns the filter in the form that bwrap reads.
func seccompFilter() ([]byte, error) {
	// The fields of the kernel's struct seccomp_data.
	number := bpf.LoadAbsolute{Off: 0, Size: 4}
	architecture := bpf.LoadAbsolute{Off: 4, Size: 4}
	firstArgument := bpf.LoadAbsolute{Off: 16, Size: 4}
	const x32Calls = 0x40000000

	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	when := func(test bpf.JumpTest, value uint32, then ...bpf.Instruction) []bpf.Instruction {
		return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
	}

	program := []bpf.Instruction{architecture}
	program = append(program, when(bpf.JumpNotEqual, auditArchitecture(), fail(unix.ENOSYS))...)
	program = append(program, number)
	program = append(program, when(bpf.JumpGreaterOrEqual, x32Calls, fail(unix.ENOSYS))...)
	for _, call := range refusedCalls {
		program = append(program, when(bpf.JumpEqual, call, fail(unix.EPERM))...)
	}
	for _, call := range absentCalls {
		program = append(program, when(bpf.JumpEqual, call, fail(unix.ENOSYS))...)
	}

	noUserNamespace := append([]bpf.Instruction{firstArgument}, when(bpf.JumpBitsSet, unix.CLONE_NEWUSER, fail(unix.EPERM))...)
	noUserNamespace = append(noUserNamespace, allow)
	program = append(program, when(bpf.JumpEqual, unix.SYS_CLONE, noUserNamespace...)...)
	program = append(program, when(bpf.JumpEqual, unix.SYS_UNSHARE, noUserNamespace...)...)

	knownFamily := []bpf.Instruction{firstArgument}
	for _, family := range socketFamilies {
		knownFamily = append(knownFamily, when(bpf.JumpEqual, family, allow)...)
	}
	knownFamily = append(knownFamily, fail(unix.EAFNOSUPPORT))
	program = append(program, when(bpf.JumpEqual, unix.SYS_SOCKET, knownFamily...)...)
	program = append(program, when(bpf.JumpEqual, unix.SYS_SOCKETPAIR, knownFamily...)...)

	raw, err := bpf.Assemble(append(program, allow))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, raw)
}
