package keyboard

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"halley/internal/cli/screen"
)

// ErrInterrupted says that the user pressed Ctrl-C at the prompt.
var ErrInterrupted = errors.New("interrupted")

// Keyboard reads lines. With a terminal on both sides they can be edited,
// recalled and pasted.
type Keyboard struct {
	keys    *keys
	out     screen.Output
	history term.History
	// terminal is nil unless the input is one.
	terminal *os.File
}

// New returns a Keyboard that reads from in and prompts on out.
func New(in io.Reader, out screen.Output) *Keyboard {
	k := &Keyboard{keys: &keys{source: in}, out: out}
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		k.terminal = file
	}
	return k
}

// Line shows a prompt and returns the reply, without white space around it.
// Ctrl-D gives io.EOF.
func (k *Keyboard) Line(ctx context.Context, prompt string) (string, error) {
	k.keys.done = ctx.Done()
	read := k.plainLine
	if k.terminal != nil && k.out.Terminal() {
		read = k.rawLine
	}
	line, err := read(prompt)
	if err != nil {
		fmt.Fprintln(k.out)
		return "", err
	}
	return strings.TrimSpace(line), nil
}

// Confirm asks until the reply is yes or no. Enter alone gives usual.
func (k *Keyboard) Confirm(ctx context.Context, question string, usual bool) (bool, error) {
	prompt := question + " [y/N] "
	if usual {
		prompt = question + " [Y/n] "
	}
	for {
		reply, err := k.Line(ctx, prompt)
		if err != nil {
			return false, err
		}
		if reply == "" {
			return usual, nil
		}
		if yes, ok := YesOrNo(reply); ok {
			return yes, nil
		}
	}
}

// YesOrNo reads a reply, and reports whether it is one of the two.
func YesOrNo(reply string) (yes, ok bool) {
	switch strings.ToLower(reply) {
	case "y", "yes":
		return true, true
	case "n", "no":
		return false, true
	}
	return false, false
}

// Forget drops what was typed ahead, which cannot be a reply to something that
// the user has yet to see.
func (k *Keyboard) Forget() {
	if k.terminal != nil {
		k.keys.unread = nil
		flushInput(k.terminal)
	}
}

func (k *Keyboard) plainLine(prompt string) (string, error) {
	fmt.Fprint(k.out, prompt)
	// keys gives a byte at a time, so the buffer takes nothing past the line.
	return bufio.NewReader(k.keys).ReadString('\n')
}

func (k *Keyboard) rawLine(prompt string) (string, error) {
	descriptor := int(k.terminal.Fd())
	before, err := term.MakeRaw(descriptor)
	if err != nil {
		return "", fmt.Errorf("reading from the terminal: %w", err)
	}
	defer func() { _ = term.Restore(descriptor, before) }() // It fails only if the terminal is gone.
	return k.editLine(prompt)
}

func (k *Keyboard) editLine(prompt string) (string, error) {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&pasteFilter{keys: k.keys}, k.out}, prompt)
	if k.history == nil {
		k.history = editor.History
	}
	editor.History = k.history
	if err := editor.SetSize(k.out.Size()); err != nil {
		return "", err
	}
	editor.SetBracketedPasteMode(true)
	defer editor.SetBracketedPasteMode(false)
	line, err := editor.ReadLine()
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		return "", err
	}
	return strings.ReplaceAll(line, lineBreakMark, "\n"), nil
}
