package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"halley/internal/config"
)

// maxCommands is how many commands of one task may have processes at once.
const maxCommands = 100

// ErrClosed says that Halley is shutting down.
var ErrClosed = errors.New("Halley is shutting down")

// Manager owns the sandboxes: one for each task that runs commands, started by
// its first command.
type Manager struct {
	cfg   *config.Config
	proxy Proxy
	// idleAfter is how long the sandbox of a task at rest waits for more commands.
	idleAfter time.Duration
	// parkedLimit is how long commands that are not kept run on while their task waits.
	parkedLimit time.Duration
	work        sync.WaitGroup

	mu       sync.Mutex
	boxes    map[string]*box
	onFinish []func(task string)
	closed   bool
}

// box is one task's sandbox.
type box struct {
	// guest and err are set when ready is closed.
	ready chan struct{}
	guest *guest
	err   error
	// abort ends the start, and gone is closed when nothing of the sandbox is left.
	abort context.CancelFunc
	gone  chan struct{}

	// The rest is guarded by the manager's lock.
	processes map[*Process]bool
	// starting counts the commands that are on their way to becoming processes.
	starting int
	// released is when the task came to rest, and zero while it works.
	released time.Time
	review   *time.Timer
}

// NewManager starts nothing yet.
func NewManager(cfg *config.Config) *Manager {
	return &Manager{cfg: cfg, idleAfter: 5 * time.Second, parkedLimit: time.Hour, boxes: map[string]*box{}}
}

// Start runs a command in the task's sandbox. ctx bounds only the start. On a
// machine that cannot isolate, the error is a *tool.UnavailableError.
func (m *Manager) Start(ctx context.Context, task string, command Command) (*Process, error) {
	if len(command.Script) > MaxScript {
		return nil, fmt.Errorf("the command has %d bytes, and the limit is %d. Put its data in a file", len(command.Script), MaxScript)
	}
	if strings.ContainsRune(command.Script, 0) {
		return nil, errors.New(`the command has a NUL character, which bash cannot read. Write it as printf '\0'`)
	}
	b, err := m.reserve(task)
	if err != nil {
		return nil, err
	}
	process, err := b.run(ctx, command)

	m.mu.Lock()
	defer m.mu.Unlock()
	b.starting--
	switch {
	case err != nil:
	case m.boxes[task] != b:
		process.stopped.Store(true)
	default:
		b.processes[process] = true
		m.work.Go(func() { m.watch(task, b, process) })
	}
	m.reviewLocked(task, b)
	return process, err
}

func (m *Manager) reserve(task string) (*box, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, ErrClosed
	}
	b := m.boxes[task]
	if b == nil || b.dead() {
		ctx, abort := context.WithCancel(context.Background())
		b = &box{ready: make(chan struct{}), gone: make(chan struct{}), abort: abort, processes: map[*Process]bool{}}
		m.boxes[task] = b
		m.work.Go(func() { m.host(ctx, task, b) })
	}
	if len(b.processes)+b.starting >= maxCommands {
		return nil, fmt.Errorf("%d commands of this task are still running. Stop some first", maxCommands)
	}
	b.starting++
	b.released = time.Time{}
	return b, nil
}

// host starts a sandbox, and clears it away when it is aborted or dies.
func (m *Manager) host(ctx context.Context, task string, b *box) {
	defer close(b.gone)
	b.guest, b.err = m.launch(ctx, task)
	close(b.ready)
	if b.err == nil {
		m.work.Go(func() { b.guest.serveEgress(task, m.proxy) })
		select {
		case <-ctx.Done():
		case <-b.guest.session.CloseChan():
		}
		b.guest.close()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	b.abort()
	if b.review != nil {
		b.review.Stop()
	}
	if m.boxes[task] == b {
		delete(m.boxes, task)
	}
}

func (m *Manager) launch(ctx context.Context, task string) (*guest, error) {
	mounts, err := taskMounts(m.cfg, task)
	if err != nil {
		return nil, err
	}
	plan := layout{mounts: append(mounts, installedToolbox(m.cfg)...), secret: m.cfg.Home}
	if m.proxy != nil {
		if plan.authority, err = m.proxy.Authority(); err != nil {
			return nil, err
		}
	}
	return launch(ctx, plan)
}

func (b *box) dead() bool {
	return isClosed(b.ready) && (b.err != nil || b.guest.session.IsClosed())
}

func (b *box) run(ctx context.Context, command Command) (*Process, error) {
	select {
	case <-ctx.Done():
	case <-b.ready:
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if b.err != nil {
		return nil, b.err
	}
	return b.guest.run(command)
}

func (m *Manager) watch(task string, b *box, process *Process) {
	for _, event := range []<-chan struct{}{process.exited, process.ended} {
		<-event
		m.mu.Lock()
		if isClosed(process.ended) {
			delete(b.processes, process)
		}
		m.reviewLocked(task, b)
		m.mu.Unlock()
	}
}

// Release says that a task has come to rest. If it has finished, its processes
// end unless they are kept. Its sandbox ends soon after nothing holds it.
func (m *Manager) Release(task string, finished bool) {
	if finished {
		m.finish(task)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.boxes[task]
	if b == nil {
		return
	}
	b.released = time.Now()
	if finished {
		m.stopUnkeptLocked(b)
	}
	m.reviewLocked(task, b)
}

func (m *Manager) stopUnkeptLocked(b *box) {
	for process := range b.processes {
		if !process.keep && !process.stopped.Swap(true) {
			m.work.Go(process.Stop)
		}
	}
}

// reviewLocked ends what a task at rest no longer needs, or sets a time for that.
func (m *Manager) reviewLocked(task string, b *box) {
	if b.review != nil {
		b.review.Stop()
	}
	if m.boxes[task] != b || b.released.IsZero() {
		return
	}
	rested, wait := time.Since(b.released), m.idleAfter
	if b.held() {
		wait = m.parkedLimit
	}
	switch {
	case rested < wait:
		b.review = time.AfterFunc(wait-rested, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.reviewLocked(task, b)
		})
	case b.held():
		m.stopUnkeptLocked(b)
	default:
		m.endLocked(task, b)
	}
}

func (b *box) held() bool {
	return b.starting > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(b.processes)), (*Process).holdsSandbox)
}

func (m *Manager) endLocked(task string, b *box) {
	for process := range b.processes {
		process.stopped.Store(true)
	}
	delete(m.boxes, task)
	b.abort()
}

// Kill ends a task's sandbox, kept processes included, and waits for that.
func (m *Manager) Kill(task string) {
	m.StopCommands(task, nil)
	m.finish(task)
}

// StopCommands is Kill for a task that goes on. Each command that was running
// fails with the reason, and the next one starts a new sandbox.
func (m *Manager) StopCommands(task string, reason error) {
	m.mu.Lock()
	b := m.boxes[task]
	if b != nil {
		for process := range b.processes {
			if reason != nil {
				process.reason.Store(&reason)
			}
		}
		m.endLocked(task, b)
	}
	m.mu.Unlock()
	if b != nil {
		<-b.gone
	}
}

// OnFinish has forget called when a task finishes or is killed, so that what is
// held in memory about it can go.
func (m *Manager) OnFinish(forget func(task string)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onFinish = append(m.onFinish, forget)
}

func (m *Manager) finish(task string) {
	m.mu.Lock()
	callbacks := m.onFinish
	m.mu.Unlock()
	for _, forget := range callbacks {
		forget(task)
	}
}

// Busy reports whether closing would end a running command or a kept process.
func (m *Manager) Busy() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(m.boxes)), (*box).held)
}

// Close ends all sandboxes and waits for that.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.closed = true
	for task, b := range m.boxes {
		m.endLocked(task, b)
	}
	m.mu.Unlock()
	m.work.Wait()
	return nil
}
