package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// family is a command's shell and all that it started.
type family struct {
	shell int
	// mark is an entry of the environment that its processes inherit.
	mark string
	// status is set when exited is closed; gone is closed with the last process.
	status       int
	exited, gone chan struct{}

	reaped, killed bool
}

// processTable knows which command each process of the sandbox belongs to. As
// the first process, the guest is also the parent of every orphan.
type processTable struct {
	started chan struct{}

	mu       sync.Mutex
	count    int
	families []*family // oldest first
	sessions map[int]*family
}

func newProcessTable() *processTable {
	return &processTable{started: make(chan struct{}, 1), sessions: map[int]*family{}}
}

// start calls fork, which must make its child the leader of a new session.
func (t *processTable) start(fork func(mark string) (int, error)) (*family, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
	f := &family{mark: "HALLEY_COMMAND=" + strconv.Itoa(t.count), exited: make(chan struct{}), gone: make(chan struct{})}
	var err error
	if f.shell, err = fork(f.mark); err != nil {
		return nil, err
	}
	t.families = append(t.families, f)
	t.sessions[f.shell] = f
	select {
	case t.started <- struct{}{}:
	default:
	}
	return f, nil
}

// reap runs as long as the guest does.
func (t *processTable) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-t.started
		}
		if err != nil {
			continue
		}
		ended := map[int]syscall.WaitStatus{}
		for pid > 0 {
			ended[pid] = status
			pid, _ = syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		}
		t.settle(ended)
	}
}

func (t *processTable) settle(ended map[int]syscall.WaitStatus) {
	t.mu.Lock()
	defer t.mu.Unlock()
	members := t.members()
	t.families = slices.DeleteFunc(t.families, func(f *family) bool {
		if status, found := ended[f.shell]; found && !f.reaped {
			f.reaped, f.status = true, status.ExitStatus()
			if status.Signaled() {
				f.status = 128 + int(status.Signal())
			}
			defer close(f.exited)
		}
		if f.killed {
			// These were forked while their parents were being killed.
			signalAll(members[f], syscall.SIGKILL)
		}
		if !f.reaped || len(members[f]) > 0 {
			return false
		}
		close(f.gone)
		return true
	})
}

func (t *processTable) signal(f *family, signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f.killed = f.killed || signal == syscall.SIGKILL
	members := t.members()[f]
	signalAll(members, signal)
	signalAll(members, syscall.SIGCONT)
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

// members sorts the sandbox's processes into families.
func (t *processTable) members() map[*family][]int {
	members, sessions := map[*family][]int{}, map[int]*family{}
	for _, pid := range processIDs() {
		session, err := unix.Getsid(pid)
		if err != nil {
			continue
		}
		f := t.sessions[session]
		if f == nil {
			f = t.adopt(pid)
			t.sessions[session] = f
		}
		members[f], sessions[session] = append(members[f], pid), f
	}
	t.sessions = sessions
	return members
}

// adopt finds the family of a process that has left its command's session, as
// daemons do. Some of them overwrite their environment too; those go to the
// command that began last before them.
func (t *processTable) adopt(pid int) *family {
	if parent := parentOf(pid); parent > 1 {
		if session, err := unix.Getsid(parent); err == nil && t.sessions[session] != nil {
			return t.sessions[session]
		}
	}
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	var likeliest *family
	for _, f := range t.families {
		if bytes.Contains(environment, []byte(f.mark+"\x00")) {
			return f
		}
		if likeliest == nil || f.shell < pid {
			likeliest = f
		}
	}
	return likeliest
}

func parentOf(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The state and the parent follow the name, which may hold any character.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

// processIDs lists all processes but the guest.
func processIDs() []int {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	var pids []int
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, err := strconv.Atoi(name); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}
