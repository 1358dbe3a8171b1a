package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
	"halley/internal/cli/transfer"
	"halley/internal/client"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/task"
)

// program is what every command has to work with.
type program struct {
	stdin          io.Reader
	stdout, stderr screen.Output
	getenv         func(string) string
	// keyboard is nil if there is no terminal to ask on.
	keyboard      *keyboard.Keyboard
	interruptible func(context.Context) (context.Context, context.CancelFunc)
	dial          func(context.Context, *config.Config, client.Options) (server, error)
	installer     installer

	// json is the flag --json.
	json bool
	// cfg and server are set by connect.
	cfg    *config.Config
	server server
}

// server is the part of the API's client that commands use.
type server interface {
	transfer.Workspaces
	Create(ctx context.Context, spec task.Spec) (string, error)
	Get(ctx context.Context, id string) (task.Result, error)
	List(ctx context.Context, limit int) ([]task.Summary, error)
	Follow(ctx context.Context, id string, options client.FollowOptions, emit func(task.Update) error) error
	Send(ctx context.Context, id string, message task.Message) error
	Pause(ctx context.Context, id string) error
	Resume(ctx context.Context, id string, change event.TaskResumed) error
	Cancel(ctx context.Context, id string) error
	Remove(ctx context.Context, id string) error
	Requests(ctx context.Context) ([]task.Request, error)
	Settle(ctx context.Context, settled event.RequestSettled) (string, error)
	Models(ctx context.Context) (router.Listing, error)
	Close() error
}

func dialServer(ctx context.Context, cfg *config.Config, options client.Options) (server, error) {
	return client.Connect(ctx, cfg, options)
}

// loadSettings sets cfg.
func (p *program) loadSettings() (err error) {
	if p.cfg == nil {
		p.cfg, err = config.Load(p.getenv)
	}
	return err
}

// connect sets cfg and server, and starts a server if none runs.
func (p *program) connect(ctx context.Context) error {
	if err := p.loadSettings(); err != nil {
		return err
	}
	notify := func(message string) { p.stderr.Say("%s", message) }
	server, err := p.dial(ctx, p.cfg, client.Options{Version: buildVersion(), Notify: notify})
	if err == nil {
		p.server = server
	}
	return err
}

// connectClient is connect for the commands that need more of the API than
// following a task does.
func (p *program) connectClient(ctx context.Context) (*client.Client, error) {
	if p.server == nil {
		if err := p.connect(ctx); err != nil {
			return nil, err
		}
	}
	return p.server.(*client.Client), nil
}

// canAsk reports whether a person is there to reply. A program reads --json.
func (p *program) canAsk() bool { return p.keyboard != nil && !p.json }

// keyboardOfStdin is nil unless a person types into standard input, even if
// nothing can be asked because standard error goes elsewhere.
func (p *program) keyboardOfStdin() *keyboard.Keyboard {
	if file, ok := p.stdin.(*os.File); ok && p.keyboard == nil && term.IsTerminal(int(file.Fd())) {
		return keyboard.New(file, p.stderr)
	}
	return p.keyboard
}

// printJSON writes a value as one line of standard output.
func (p *program) printJSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("writing JSON: %w", err)
	}
	_, err := p.stdout.Write(screen.JSON(line.Bytes()))
	return err
}

// acknowledge says that a command without data has done its work: in a sentence
// on standard error, or for --json as a value.
func (p *program) acknowledge(value any, format string, args ...any) error {
	if p.json {
		return p.printJSON(value)
	}
	p.stderr.Say(format, args...)
	return nil
}
