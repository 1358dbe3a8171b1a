package cli

import (
	"context"
	"os"
	"os/signal"

	"golang.org/x/term"

	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
	"halley/internal/sandbox"
)

// Main runs the command of this process and returns its exit status.
func Main() int {
	if sandbox.IsGuest(os.Args) {
		return sandbox.GuestMain()
	}
	p := &program{
		stdin:         os.Stdin,
		stdout:        screen.NewOutput(os.Stdout, os.Getenv),
		stderr:        screen.NewOutput(os.Stderr, os.Getenv),
		getenv:        os.Getenv,
		interruptible: untilCtrlC,
		dial:          dialServer,
		installer:     machineInstaller,
	}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		p.keyboard = keyboard.New(os.Stdin, p.stderr)
	}
	return p.execute(context.Background(), os.Args[1:])
}

// untilCtrlC returns a context that the first Ctrl-C ends. A second one ends
// the process, as usual.
func untilCtrlC(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
