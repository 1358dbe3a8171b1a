package sandbox

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/yamux"
)

// The host and the guest share one byte stream, multiplexed by yamux. Either
// side may open a stream, and its first frame says what the stream is for, so a
// new use is a new kind of opening frame. A frame is its kind, the length of its
// body in four bytes, and the body.
type frameKind byte

const (
	// frameRun opens a stream from the host, with a runRequest. The guest
	// answers with output, one exit, more output if processes were left in the
	// background, and closes the stream when the last of them has ended.
	frameRun frameKind = iota + 1
	frameOutput
	frameExit
	// frameTerminate and frameKill go to every process of the stream's command.
	frameTerminate
	frameKill
	// frameEgress opens a stream from the guest. The rest of it is one
	// connection to the proxy, without frames.
	frameEgress
)

const (
	// MaxScript is the size of the longest command, in bytes.
	MaxScript = 1 << 20
	// maxFrame leaves room for a script in which JSON escapes every byte.
	maxFrame    = 8 * MaxScript
	frameHeader = 5
)

type runRequest struct {
	Script      string
	Environment []string
}

type exitReport struct {
	Status    int
	Lingering bool
	// Failure says why the command could not be started.
	Failure string
}

// guestArgument is the one argument that makes this binary a guest.
const guestArgument = "__sandbox-guest"

// IsGuest reports whether a process with these os.Args must run GuestMain.
func IsGuest(args []string) bool { return len(args) == 2 && args[1] == guestArgument }

func writeFrame(w io.Writer, kind frameKind, body []byte) error {
	frame := make([]byte, frameHeader, frameHeader+len(body))
	frame[0] = byte(kind)
	binary.BigEndian.PutUint32(frame[1:], uint32(len(body)))
	_, err := w.Write(append(frame, body...))
	return err
}

func writeJSON(w io.Writer, kind frameKind, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFrame(w, kind, body)
}

// frameReader reads frames into one buffer, so a body lasts until the next.
type frameReader struct {
	from   io.Reader
	buffer []byte
}

func (r *frameReader) next() (frameKind, []byte, error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r.from, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrame {
		return 0, nil, fmt.Errorf("a frame of %d bytes is over the limit", size)
	}
	if int(size) > len(r.buffer) {
		r.buffer = make([]byte, size)
	}
	_, err := io.ReadFull(r.from, r.buffer[:size])
	return frameKind(header[0]), r.buffer[:size], err
}

// duplex joins two pipes into one stream.
type duplex struct {
	io.ReadCloser
	io.WriteCloser
}

func (d duplex) Close() error { return errors.Join(d.WriteCloser.Close(), d.ReadCloser.Close()) }

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	// A pipe tells at once when its other end is gone. Timers would only end
	// healthy sandboxes on a machine that is busy or was asleep.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 1<<63 - 1
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0
	config.LogOutput = io.Discard
	return config
}
