package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

var errSandboxEnded = errors.New("the sandbox ended unexpectedly, perhaps for lack of memory. Its files are kept, and the next command starts a new one")

// Command is a bash script to run in /workspace, with no input.
type Command struct {
	Script string
	// Environment adds NAME=value entries. It cannot change those of the sandbox.
	Environment []string
	// Keep lets its processes outlive the task's turn.
	Keep bool
	// Output gets standard output and error, until the process has ended. If it
	// fails, the command is stopped.
	Output io.Writer
}

// Exit is how a command's shell ended.
type Exit struct {
	// Status is 128 plus the signal's number if one killed the shell.
	Status int
	// Lingering says that it left processes running in the background.
	Lingering bool
	// Stopped says that Halley ended it.
	Stopped bool
	// Err is set if it could not start, its sandbox died, its Output failed or
	// Halley had a reason to stop it.
	Err error
}

// Process is a command with all the processes that it starts.
type Process struct {
	guest  *guest
	stream io.ReadWriteCloser
	keep   bool

	stopped       atomic.Bool
	reason        atomic.Pointer[error]
	exit          Exit
	exited, ended chan struct{}
}

// Exited is closed when the shell has ended and its output has been written.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Ended is closed when the processes that it left in the background have ended too.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Exit waits for Exited.
func (p *Process) Exit() Exit {
	<-p.exited
	return p.exit
}

// Stop asks all of the command's processes to end, kills those that do not, and
// waits for them.
func (p *Process) Stop() { p.stop(stopGrace) }

// Halt is Stop for a user who is waiting: it leaves only a moment to clean up.
func (p *Process) Halt() { p.stop(haltGrace) }

func (p *Process) stop(grace time.Duration) {
	p.stopped.Store(true)
	for _, kind := range []frameKind{frameTerminate, frameKill, frameKill, frameKill} {
		// A stream that takes no more is one whose command has ended.
		_ = writeFrame(p.stream, kind, nil)
		select {
		case <-p.ended:
			return
		case <-time.After(grace):
		}
		grace = stopGrace
	}
	p.guest.close()
	<-p.ended
}

func (p *Process) receive(output io.Writer) {
	defer close(p.ended)
	defer p.stream.Close()
	frames := &frameReader{from: p.stream}
	var outputErr error
	for {
		kind, body, err := frames.next()
		if err != nil {
			break
		}
		var report exitReport
		switch {
		case kind == frameOutput && outputErr == nil:
			if _, outputErr = output.Write(body); outputErr != nil {
				_ = writeFrame(p.stream, frameKill, nil)
			}
		case kind == frameExit && !isClosed(p.exited) && json.Unmarshal(body, &report) == nil:
			p.exit = Exit{Status: report.Status, Lingering: report.Lingering, Stopped: p.stopped.Load(), Err: outputErr}
			if report.Failure != "" {
				p.exit.Err = fmt.Errorf("the command could not start: %s", report.Failure)
			}
			close(p.exited)
			if !report.Lingering {
				return
			}
		}
	}
	if isClosed(p.exited) {
		return
	}
	if p.exit = (Exit{Status: -1, Stopped: p.stopped.Load()}); !p.exit.Stopped {
		p.exit.Err = errSandboxEnded
	} else if reason := p.reason.Load(); reason != nil {
		p.exit.Stopped, p.exit.Err = false, *reason
	}
	close(p.exited)
}

// holdsSandbox reports whether the process is a reason to keep the sandbox of a
// task that is at rest: it is to be kept, or its exit is still to be reported.
func (p *Process) holdsSandbox() bool {
	return !isClosed(p.ended) && (p.keep || !isClosed(p.exited))
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
