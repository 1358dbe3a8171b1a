package keyboard

import (
	"io"
	"strings"
)

const (
	ctrlC      = 3
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// lineBreakMark stands in the editor, which holds one line, for a pasted
	// line break.
	lineBreakMark = "␤"
)

// keys reads a byte at a time, with every kind of line ending as one line feed.
// A read gives up when done is closed.
type keys struct {
	source io.Reader
	done   <-chan struct{}
	// pending is a read of source that has not returned. One that was given up
	// on serves the next prompt.
	pending     chan chunk
	unread      []byte
	afterReturn bool
}

type chunk struct {
	bytes []byte
	err   error
}

func (k *keys) Read(p []byte) (int, error) {
	for len(k.unread) == 0 {
		if err := k.fill(); err != nil {
			return 0, err
		}
	}
	key, afterReturn := k.unread[0], k.afterReturn
	k.unread, k.afterReturn = k.unread[1:], key == '\r'
	switch {
	case key == ctrlC:
		return 0, ErrInterrupted
	case key == '\n' && afterReturn:
		return k.Read(p)
	case key == '\r':
		key = '\n'
	}
	p[0] = key
	return 1, nil
}

func (k *keys) fill() error {
	if k.pending == nil {
		k.pending = make(chan chunk, 1)
		go func(result chan<- chunk) {
			buffer := make([]byte, 4096)
			n, err := k.source.Read(buffer)
			result <- chunk{buffer[:n], err}
		}(k.pending)
	}
	select {
	case read := <-k.pending:
		k.pending, k.unread = nil, read.bytes
		if len(read.bytes) > 0 {
			return nil
		}
		return read.err
	case <-k.done:
		return ErrInterrupted
	}
}

// pasteFilter keeps a pasted line break from sending the line.
type pasteFilter struct {
	keys    *keys
	recent  string
	pasting bool
}

func (f *pasteFilter) Read(p []byte) (int, error) {
	n, err := f.keys.Read(p)
	if err != nil {
		return 0, err
	}
	f.recent = f.recent[max(0, len(f.recent)-len(pasteStart)):] + string(p[:n])
	switch {
	case strings.HasSuffix(f.recent, pasteStart):
		f.pasting = true
	case strings.HasSuffix(f.recent, pasteEnd):
		f.pasting = false
	case f.pasting && p[0] == '\n':
		return copy(p, lineBreakMark), nil
	}
	return n, nil
}
