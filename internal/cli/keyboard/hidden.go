package keyboard

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	ctrlD     = 4
	ctrlU     = 21
	backspace = 127
)

// Hidden is Line for a secret: it is neither shown nor recalled. The editor that
// Line uses would cut a long token short without a word.
func (k *Keyboard) Hidden(ctx context.Context, prompt string) (string, error) {
	k.keys.done = ctx.Done()
	defer fmt.Fprintln(k.out)
	if k.terminal != nil {
		descriptor := int(k.terminal.Fd())
		before, err := term.MakeRaw(descriptor)
		if err != nil {
			return "", fmt.Errorf("reading from the terminal: %w", err)
		}
		defer func() { _ = term.Restore(descriptor, before) }() // It fails only if the terminal is gone.
		// The rest of a paste must not reach the next prompt, or the shell.
		defer k.Forget()
	}
	if k.terminal != nil && k.out.Terminal() {
		fmt.Fprint(k.out, ansi.SetModeBracketedPaste)
		defer fmt.Fprint(k.out, ansi.ResetModeBracketedPaste)
	}
	fmt.Fprint(k.out, prompt)
	line, err := readUnseen(&pasteFilter{keys: k.keys})
	return strings.TrimSpace(strings.NewReplacer(pasteStart, "", pasteEnd, "", lineBreakMark, "\n").Replace(line)), err
}

func readUnseen(keys io.Reader) (string, error) {
	var line []byte
	for key := make([]byte, len(lineBreakMark)); ; {
		n, err := keys.Read(key)
		if err != nil {
			return "", err
		}
		switch key[0] {
		case '\n':
			return string(line), nil
		case ctrlD:
			if len(line) == 0 {
				return "", io.EOF
			}
			return string(line), nil
		case ctrlU:
			line = line[:0]
		case backspace, '\b':
			runes := []rune(strings.TrimSuffix(string(line), pasteEnd))
			line = []byte(string(runes[:max(0, len(runes)-1)]))
		default:
			line = append(line, key[:n]...)
		}
	}
}
