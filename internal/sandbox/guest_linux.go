package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"
)

// lingerGrace lets a helper such as the tee of `> >(tee log)` finish with its
// command, rather than count as left in the background.
const lingerGrace = 50 * time.Millisecond

// GuestMain runs commands for the host on standard input and output, until the
// host is gone. It returns the exit status.
func GuestMain() int {
	if err := serveHost(); err != nil {
		fmt.Fprintln(os.Stderr, "halley:", err)
		return 1
	}
	return 0
}

func serveHost() error {
	// The guest takes every process that it can see for its own.
	if os.Getpid() != 1 {
		return errors.New("the guest runs only as the first process of a sandbox")
	}
	if err := shieldGuest(); err != nil {
		return err
	}
	shell, err := newShell()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(ProxyAddress)))
	if err != nil {
		return err
	}
	session, err := yamux.Server(duplex{os.Stdin, os.Stdout}, muxConfig())
	if err != nil {
		return err
	}
	table := newProcessTable()
	go table.reap()
	go relayEgress(listener, session)
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return nil //nolint:nilerr // The host has gone, which is how a sandbox ends.
		}
		go serveCommand(stream, shell, table)
	}
}

// shieldGuest keeps commands, which run as the same user, from ending the guest
// or reading its memory and its stream.
func shieldGuest() error {
	// When memory runs out, the kernel should pick a sandbox and not Halley. Not
	// every kernel has the file.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	// Signals are caught and dropped, since children would inherit "ignore".
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP,
		unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGPIPE, unix.SIGTERM, unix.SIGSYS)
	if err := withholdDescriptors(); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// withholdDescriptors keeps from commands whatever Halley's own parent left
// open, which neither Go nor bwrap closes.
func withholdDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func serveCommand(stream io.ReadWriteCloser, shell shell, table *processTable) {
	defer stream.Close()
	frames := &frameReader{from: stream}
	var request runRequest
	if kind, body, err := frames.next(); err != nil || kind != frameRun || json.Unmarshal(body, &request) != nil {
		return
	}
	pipe, family, err := shell.start(request, table)
	if err != nil {
		_ = writeJSON(stream, frameExit, exitReport{Failure: err.Error()})
		return
	}
	defer pipe.Close()
	go passSignals(frames, table, family)

	output := forwarder{pipe: pipe, to: stream, buffer: make([]byte, 32<<10)}
	output.until(family.exited)
	report := exitReport{Status: family.status}
	select {
	case <-family.gone:
	case <-time.After(lingerGrace):
		report.Lingering = true
	}
	output.drain()
	if writeJSON(stream, frameExit, report) == nil && report.Lingering {
		output.until(family.gone)
		output.drain()
	}
}

func passSignals(frames *frameReader, table *processTable, family *family) {
	for {
		kind, _, err := frames.next()
		switch {
		case err != nil:
			return
		case kind == frameTerminate:
			table.signal(family, syscall.SIGTERM)
		case kind == frameKill:
			table.signal(family, syscall.SIGKILL)
		}
	}
}

// forwarder sends a command's output to the host. It never waits for the pipe's
// end, which a process in the background can put off for ever.
type forwarder struct {
	pipe   *os.File
	to     io.Writer
	buffer []byte
}

// until forwards output until event is closed.
func (f forwarder) until(event <-chan struct{}) {
	interrupted := make(chan struct{})
	go func() {
		<-event
		_ = f.pipe.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	}()
	for f.forward(len(f.buffer)) > 0 {
	}
	<-interrupted
	_ = f.pipe.SetReadDeadline(time.Time{})
}

// drain forwards what the pipe holds now.
func (f forwarder) drain() {
	raw, err := f.pipe.SyscallConn()
	if err != nil {
		return
	}
	var waiting uint32
	_ = raw.Control(func(fd uintptr) { waiting, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	for left := int(waiting); left > 0; {
		sent := f.forward(min(left, len(f.buffer)))
		if sent == 0 {
			return
		}
		left -= sent
	}
}

func (f forwarder) forward(atMost int) int {
	n, _ := f.pipe.Read(f.buffer[:atMost])
	if n == 0 || writeFrame(f.to, frameOutput, f.buffer[:n]) != nil {
		return 0
	}
	return n
}
