package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"halley/internal/cli/keyboard"
	"halley/internal/cli/screen"
	"halley/internal/cli/transfer"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/task"
)

const conversationHelp = `/file PATH   give a file or folder with your next message
/out DIR     copy the outputs into a folder, now and after each answer
/resume      continue after a pause
/new         start afresh, as a new task
/quit        leave, as Ctrl-D does`

// conversation is a task that the user talks to, turn by turn.
type conversation struct {
	*program
	flags taskFlags
	// follower is nil until the first message has made a task.
	follower *follower
}

func (p *program) conversationCommand() *cobra.Command {
	c := &conversation{program: p}
	command := &cobra.Command{
		RunE: func(command *cobra.Command, _ []string) error {
			if !p.canAsk() {
				return misuse("A conversation needs a terminal. In a script, use `halley run \"GOAL\"`. `halley --help` lists the commands.")
			}
			if err := c.begin(command.Context()); err != nil {
				return err
			}
			return c.talk(command.Context())
		},
	}
	c.flags.addCreation(command)
	return command
}

// begin guides the set-up, as far as anything is missing.
func (c *conversation) begin(ctx context.Context) error {
	if _, err := c.prepareFiles(c.flags); err != nil {
		return err
	}
	ctx, stop := c.interruptible(ctx)
	defer stop()
	if err := c.connect(ctx); err != nil {
		return err
	}
	model, err := c.firstModel(ctx)
	if err != nil {
		return err
	}
	if err := c.offerTools(ctx, c.flags.yes); err != nil {
		return err
	}
	c.stderr.Lines([]string{
		c.stderr.Paint(screen.Strong, "Halley") + c.stderr.Paint(screen.Faint, " · "+screen.Line(model)),
		"Say what you want done. /help lists the commands, and Ctrl-D leaves.",
	})
	return nil
}

// firstModel names the model that will answer, and offers one if there is none.
func (c *conversation) firstModel(ctx context.Context) (string, error) {
	if c.flags.model != "" {
		return c.flags.model, nil
	}
	model, err := c.orchestrator(ctx)
	if !is[*router.NoModelError](err) {
		return model, err
	}
	if err := c.offerModel(ctx, err, c.flags.yes); err != nil {
		return "", err
	}
	return c.orchestrator(ctx)
}

func (c *conversation) talk(ctx context.Context) error {
	for {
		c.stderr.Say("")
		line, err := c.keyboard.Line(ctx, "> ")
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, keyboard.ErrInterrupted), line == "/quit", line == "/exit":
			c.sayHowToReturn()
			return nil
		case err != nil:
			return err
		case line != "":
			_ = c.explain(c.handle(ctx, line)) // A line that fails does not end the conversation.
		}
	}
}

func (c *conversation) sayHowToReturn() {
	if c.follower != nil {
		c.stderr.Say("The task is kept. To go on with it: halley send %s TEXT", c.follower.id)
	}
}

// handle acts on one line. Ctrl-C ends that, and not the conversation.
func (c *conversation) handle(ctx context.Context, line string) error {
	ctx, stop := c.interruptible(ctx)
	defer stop()
	word, rest, _ := strings.Cut(line, " ")
	switch word {
	case "/help":
		c.stderr.Say("%s", conversationHelp)
		return nil
	case "/new":
		c.sayHowToReturn()
		c.follower = nil
		return nil
	case "/file":
		return c.attach(c.typedPath(rest))
	case "/out":
		return c.saveTo(ctx, c.typedPath(rest))
	case "/resume":
		return c.resume(ctx)
	}
	// A message may well begin with a path, such as /workspace/inputs.
	if strings.LastIndex(line, "/") == 0 && word == line {
		return misuse("%s is not a command. These are:\n%s", word, conversationHelp)
	}
	return c.say(ctx, line)
}

// typedPath does what a shell would for a path that was typed, or dragged onto
// the window.
func (c *conversation) typedPath(typed string) string {
	path := strings.TrimSpace(typed)
	if len(path) > 1 && strings.ContainsAny(path[:1], `'"`) && path[0] == path[len(path)-1] {
		return path[1 : len(path)-1]
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok && c.getenv("HOME") != "" {
		path = c.getenv("HOME") + "/" + rest
	}
	return strings.ReplaceAll(path, `\ `, " ")
}

func (c *conversation) attach(path string) error {
	files := append(c.flags.files, path)
	inputs, err := transfer.Gather(files, c.cfg.Home)
	if err != nil {
		return err
	}
	c.flags.files = files
	c.stderr.Say("Files that go with your next message: %d", len(inputs.Uploads))
	return nil
}

func (c *conversation) saveTo(ctx context.Context, folder string) error {
	if folder == "" {
		return misuse("Name a folder: /out DIR")
	}
	if err := transfer.PrepareFolder(folder); err != nil {
		return err
	}
	c.flags.out = folder
	c.stderr.Say("Outputs go to %s.", folder)
	if c.follower == nil {
		return nil
	}
	saved := c.deliver(ctx, c.follower.id, folder)
	c.listFiles(c.stderr, task.Result{}, saved, "")
	return saved.err
}

func (c *conversation) resume(ctx context.Context) error {
	if c.follower == nil {
		return misuse("There is no task to continue yet.")
	}
	if err := withGrace(ctx, func(ctx context.Context) error { return c.server.Resume(ctx, c.follower.id, event.TaskResumed{}) }); err != nil {
		return err
	}
	return c.followTurn(ctx)
}

func (c *conversation) say(ctx context.Context, text string) error {
	files, err := c.prepareFiles(c.flags)
	// A file that has gone since /file must not block every later message.
	c.flags.files = nil
	if err != nil {
		return err
	}
	if c.follower != nil {
		err = withGrace(ctx, func(ctx context.Context) error {
			return c.server.Send(ctx, c.follower.id, task.Message{Text: text, Files: files})
		})
	} else {
		err = c.start(ctx, text, files)
	}
	if err != nil {
		return err
	}
	return c.followTurn(ctx)
}

func (c *conversation) start(ctx context.Context, goal string, files []task.Upload) error {
	spec := c.flags.spec(goal)
	spec.Files = files
	id, err := c.create(ctx, spec, c.flags.yes)
	if err == nil {
		c.follower = c.newFollower(id, 0)
		c.follower.howToSave = "/out DIR"
	}
	return err
}

func (c *conversation) followTurn(ctx context.Context) error {
	result, err := c.follower.follow(ctx)
	if err != nil {
		return err
	}
	err = c.follower.handOver(ctx, result, c.flags.out)
	if result.Status == event.Waiting {
		c.stderr.Say("/resume goes on, and so does a message.")
	}
	return err
}
