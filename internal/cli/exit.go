package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"halley/internal/cli/keyboard"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/task"
)

// exitStatus is an error that has been explained already.
type exitStatus int

const (
	exitDone exitStatus = iota
	exitFailed
	exitUsage
	exitWaiting
	exitPartial
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitFor is how a command ends that leaves its task with that status.
func exitFor(status event.Status) error {
	switch status {
	case event.Done:
		return nil
	case event.Waiting, event.Running:
		return exitWaiting
	case event.Partial:
		return exitPartial
	}
	return exitFailed
}

// misuse is a refusal of what the user typed.
func misuse(format string, args ...any) error {
	return &task.InputError{Message: fmt.Sprintf(format, args...)}
}

// explain gives an error its one message, and returns the exit status.
func (p *program) explain(err error) exitStatus {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, context.Canceled), errors.Is(err, keyboard.ErrInterrupted):
		p.stderr.Say("Interrupted.")
		return exitFailed
	}
	p.stderr.Say("halley: %v", err)
	if is[*task.InputError](err) || is[*config.Error](err) || is[*router.NoModelError](err) || errors.Is(err, task.ErrNotFound) {
		return exitUsage
	}
	return exitFailed
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// checkedWriter remembers its first failure, so that a result that was not
// written, as on a full disk, never passes for success.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.Writer.Write(p)
	if err != nil {
		w.err = fmt.Errorf("cannot write the result: %w", err)
	}
	return n, w.err
}
