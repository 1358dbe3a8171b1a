package workspace

import (
	"fmt"
	"os"
	"sync"
)

const (
	// edge is how much of each end of long output a result has.
	edge = 12_000
	// maxLog is how much of a command's output its log keeps, beside the end.
	maxLog = 64 << 20
	// maxOutput is where a command is taken for one that will never stop printing.
	maxOutput = 2 << 30
)

var errTooMuchOutput = fmt.Errorf("the command was stopped after %d GB of output", maxOutput>>30)

// excerpt keeps the two ends of a stream.
type excerpt struct {
	head, tail []byte
	size       int64
}

func (e *excerpt) add(p []byte) {
	e.size += int64(len(p))
	room := min(edge-len(e.head), len(p))
	e.head = append(e.head, p[:room]...)
	e.tail = keepLast(e.tail, p[room:], edge)
}

// keepLast appends p and drops from the front what is over size.
func keepLast(kept, p []byte, size int) []byte {
	p = p[max(len(p)-size, 0):]
	if over := len(kept) + len(p) - size; over > 0 {
		kept = kept[:copy(kept, kept[over:])]
	}
	return append(kept, p...)
}

func (e *excerpt) omitted() int64 { return e.size - int64(len(e.head)+len(e.tail)) }

func (e *excerpt) bytes() []byte { return append(e.head[:len(e.head):len(e.head)], e.tail...) }

// text is valid UTF-8 of at most about two edges. where says where the rest is.
func (e *excerpt) text(where string) string {
	if e.omitted() == 0 {
		return printable(e.bytes())
	}
	// Replacement characters are longer than the bytes that they stand for.
	head, tail := []byte(printable(e.head)), []byte(printable(e.tail))
	return fmt.Sprintf("%s\n[%d bytes left out. %s]\n%s",
		printable(head[:min(len(head), edge)]), e.omitted(), where, printable(tail[max(len(tail)-edge, 0):]))
}

// output takes what a command prints, in bounded memory. It makes a log only
// when the output grows long or the command outlives its call.
type output struct {
	logName   string
	createLog func() (*os.File, error)

	mu sync.Mutex
	// unread has not been in a result, and unshown has not been shown live.
	unread  excerpt
	unshown []byte
	size    int64

	logged bool
	log    *os.File
	logErr error
	// overflow is the end of what did not fit in the log.
	overflow []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size+int64(len(p)) > 2*edge {
		o.startLogLocked()
	}
	fits := int(min(max(maxLog-o.size, 0), int64(len(p))))
	o.appendLog(p[:fits])
	o.overflow = keepLast(o.overflow, p[fits:], edge)
	o.unread.add(p)
	o.unshown = keepLast(o.unshown, p, edge/3)
	if o.size += int64(len(p)); o.size > maxOutput {
		return len(p), errTooMuchOutput
	}
	return len(p), nil
}

// startLog must be called before the first take, if more output can follow.
func (o *output) startLog() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.startLogLocked()
}

func (o *output) startLogLocked() {
	if !o.logged {
		o.logged = true
		o.log, o.logErr = o.createLog()
		o.appendLog(o.unread.bytes())
	}
}

// appendLog does not fail the command: its result then says that there is no log.
func (o *output) appendLog(p []byte) {
	if o.log != nil && o.logErr == nil && len(p) > 0 {
		_, o.logErr = o.log.Write(p)
	}
}

// close ends the log, if there is one, with how the command ended.
func (o *output) close(outcome string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log == nil {
		return
	}
	if lost := o.size - maxLog - int64(len(o.overflow)); lost > 0 {
		o.appendLog(fmt.Appendf(nil, "\n[%d bytes left out.]\n", lost))
	}
	o.appendLog(o.overflow)
	o.appendLog([]byte("\n" + outcome + "\n"))
	o.log.Close()
	o.log = nil
}

// take returns the output since it was last called, and the log's name if there is one.
func (o *output) take() (text, logName string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	where := fmt.Sprintf("All output is in %s.", o.logName)
	switch {
	case o.logErr != nil:
		where = "The output could not be saved to a file."
	case o.size > maxLog:
		where = fmt.Sprintf("The first %d MB are in %s.", maxLog>>20, o.logName)
	}
	if o.logged && o.logErr == nil {
		logName = o.logName
	}
	text, o.unread = o.unread.text(where), excerpt{}
	return text, logName
}

func (o *output) hasUnread() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.unread.size > 0
}

// takeLive returns the end of what has come since it was last called.
func (o *output) takeLive() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := printable(o.unshown)
	o.unshown = o.unshown[:0]
	return text
}
