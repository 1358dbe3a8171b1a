package sandbox

import (
	"context"
	"fmt"
	"sync"
	"time"

	"halley/internal/config"
	"halley/internal/store"
)

const (
	// glanceEvery is how often the disk's free space is read while there are
	// sandboxes, and idleGlance how often a server without any looks for one.
	glanceEvery = 200 * time.Millisecond
	idleGlance  = time.Second
	// measureEvery is how often a task is measured though the disk shows no cause.
	measureEvery = 30 * time.Second
	// restFactor keeps measuring to a tenth of a core, however many files a task has.
	restFactor = 10
	// slack is growth that stops nothing, such as the output of a command that deletes.
	slack config.Size = 1e6
	// maxWarnings is how often a task may grow past its limit before it waits for the user.
	maxWarnings = 3
)

// DiskWatch stops commands that pass their task's limit or fill the disk. It
// measures a task only when the disk has lost enough space for that to matter,
// and never on a command's path.
type DiskWatch struct {
	sandboxes *Manager
	// tell gives a warning to the agent of a task that is working.
	tell func(ctx context.Context, task, warning string)

	mu    sync.Mutex
	tasks map[string]usage
}

// usage is what is known of one task.
type usage struct {
	size config.Size
	// unknown says that it has not been measured yet, and may be at its limit.
	unknown bool
	// least is the smallest size since the last warning.
	least    config.Size
	warnings int
	// free is the most that the disk has had free since it was measured.
	free     config.Size
	measured time.Time
	took     time.Duration
	// awaited says that the task waits for its size to fall.
	awaited bool
}

// NewDiskWatch watches nothing until Run.
func NewDiskWatch(sandboxes *Manager, tell func(ctx context.Context, task, warning string)) *DiskWatch {
	return &DiskWatch{sandboxes: sandboxes, tell: tell, tasks: map[string]usage{}}
}

// Room returns why a task must wait for the user: it has gone on growing past
// its limit, in spite of warnings.
func (w *DiskWatch) Room(task string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.tasks[task]
	if known.warnings < maxWarnings {
		return nil
	}
	known.awaited = true
	w.tasks[task] = known
	cfg := w.sandboxes.cfg
	return fmt.Errorf("The task's files take %s and keep growing past its limit of %s. Delete some in %s, and it goes on by itself. Or raise storage.task_limit and run `halley stop`.",
		known.size, cfg.Storage.TaskLimit(), cfg.Task(task).Root)
}

// Run watches until ctx ends.
func (w *DiskWatch) Run(ctx context.Context) {
	for wait := glanceEvery; ; {
		free := store.FreeSpace(w.sandboxes.cfg.Home)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		wait = idleGlance
		for task, known := range w.watched() {
			if known.measured.IsZero() {
				known = usage{free: free, measured: time.Now(), unknown: true}
			}
			w.glance(ctx, task, known)
			wait = glanceEvery
		}
	}
}

// watched returns the tasks whose size may have changed. It forgets the others,
// unless they are past their limit.
func (w *DiskWatch) watched() map[string]usage {
	sandboxed, watched := w.sandboxes.sandboxed(), map[string]usage{}
	w.mu.Lock()
	defer w.mu.Unlock()
	for task := range sandboxed {
		watched[task] = w.tasks[task]
	}
	for task, known := range w.tasks {
		if known.awaited {
			watched[task] = known
		} else if !sandboxed[task] && known.warnings == 0 {
			delete(w.tasks, task)
		}
	}
	return watched
}

func (w *DiskWatch) glance(ctx context.Context, task string, known usage) {
	cfg := w.sandboxes.cfg
	limit, free := cfg.Storage.TaskLimit(), store.FreeSpace(cfg.Home)
	known.free = max(known.free, free)
	lost, rested := known.free-free, time.Since(known.measured)
	hasCause := known.awaited || lost > slack && (known.unknown || lost > limit-known.size || free < store.LowSpace)
	if rested > restFactor*known.took && (hasCause || rested > measureEvery) {
		before := known.size
		known.measure(cfg, task)
		switch {
		case known.size <= limit:
			known.warnings = 0
		case known.warnings == 0 || known.size > known.least+slack:
			w.warn(ctx, task, &known)
		}
		if known.free < store.LowSpace && known.size > before+slack {
			w.sandboxes.StopCommands(task, fmt.Errorf("it was stopped because the machine's disk is full. This task's files take %s: delete what it does not need", known.size))
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tasks[task] = known
}

func (u *usage) measure(cfg *config.Config, task string) {
	start := time.Now()
	u.free = store.FreeSpace(cfg.Home)
	u.size = DiskUse(cfg, task, CommandsOwn)
	u.least, u.measured, u.took = min(u.least, u.size), time.Now(), time.Since(start)
	u.unknown, u.awaited = false, false
}

func (w *DiskWatch) warn(ctx context.Context, task string, known *usage) {
	cfg := w.sandboxes.cfg
	warning := fmt.Sprintf("this task's files take %s, and its disk limit is %s. Delete what it does not need from %s, %s or %s before you write more",
		known.size, cfg.Storage.TaskLimit(), WorkspacePath, homePath, tempPath)
	if w.sandboxes.Runs(task) {
		w.sandboxes.StopCommands(task, fmt.Errorf("it was stopped because %s", warning))
		// What the commands wrote before they died must not count against the next.
		known.measure(cfg, task)
	}
	// A command in the background, or one that has ended, has no result to say it in.
	w.tell(ctx, task, "Commands are stopped when they write, because "+warning+".")
	known.least = known.size
	known.warnings++
}
