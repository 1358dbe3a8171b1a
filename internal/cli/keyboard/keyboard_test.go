package keyboard

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"halley/internal/cli/screen"
)

func typing(keys string) *Keyboard {
	return New(strings.NewReader(keys), screen.Output{Writer: io.Discard, Size: func() (int, int) { return 80, 24 }})
}

func TestEditor(t *testing.T) {
	long := strings.Repeat("x", 10000)
	for name, test := range map[string]struct {
		keys string
		want []string
	}{
		"backspace":             {"helo\x7flo\r", []string{"hello"}},
		"each line ending":      {"a\rb\r\nc\n", []string{"a", "b", "c"}},
		"recall":                {"first\r\x1b[A again\r", []string{"first", "first again"}},
		"paste of many lines":   {"see: " + pasteStart + "a\r\nb\rc" + pasteEnd + "!\r", []string{"see: a\nb\nc!"}},
		"paste past the editor": {pasteStart + long + pasteEnd + "\r", []string{long}},
		"wide characters":       {"日本語\x7f\r", []string{"日本"}},
	} {
		t.Run(name, func(t *testing.T) {
			keyboard := typing(test.keys)
			for _, want := range test.want {
				if got, err := keyboard.editLine("> "); got != want || err != nil {
					t.Errorf("got %.40q, %v; want %.40q", got, err, want)
				}
			}
			if got, err := keyboard.editLine("> "); !errors.Is(err, io.EOF) {
				t.Errorf("after the last line: %q, %v", got, err)
			}
		})
	}
}

func TestControlKeysDiffer(t *testing.T) {
	for keys, want := range map[string]error{"half\x03": ErrInterrupted, "\x04more": io.EOF} {
		if _, err := typing(keys).editLine("> "); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", keys, err, want)
		}
	}
}

func TestConfirm(t *testing.T) {
	for _, test := range []struct {
		keys        string
		usual, want bool
	}{
		{"\n", true, true},
		{"\n", false, false},
		{" YES \n", false, true},
		{"maybe\nn\n", true, false},
	} {
		if got, err := typing(test.keys).Confirm(t.Context(), "Sure?", test.usual); got != test.want || err != nil {
			t.Errorf("%q gave %t, %v", test.keys, got, err)
		}
	}
	if yes, err := typing("y").Confirm(t.Context(), "Sure?", true); yes || !errors.Is(err, io.EOF) {
		t.Errorf("a reply that was never entered gave %t, %v", yes, err)
	}
}

func TestInterruptedPromptLosesNoLine(t *testing.T) {
	reader, writer := io.Pipe()
	keyboard := New(reader, screen.Output{Writer: io.Discard})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := keyboard.Line(ended, "> "); !errors.Is(err, ErrInterrupted) {
		t.Fatalf("got %v", err)
	}
	if _, err := io.WriteString(writer, "next\n"); err != nil {
		t.Fatal(err)
	}
	if got, err := keyboard.Line(t.Context(), "> "); got != "next" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
