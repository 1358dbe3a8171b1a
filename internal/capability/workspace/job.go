package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"halley/internal/egress"
	"halley/internal/sandbox"
	"halley/internal/tool"
)

const (
	showEvery = 100 * time.Millisecond
	// steerAfter lets quick commands finish, since the next call of the reply may need them to.
	steerAfter = time.Second
)

type jobKey struct{ task, id string }

// job is one command. Its id is that of the call that started it.
type job struct {
	id      string
	process *sandbox.Process
	output  *output
	network *egress.Session
	keep    bool

	// reading is held by calls that wait to report on the job.
	reading sync.RWMutex
	// told says that a result has given the exit.
	told atomic.Bool
}

func (j *job) exited() bool { return happened(j.process.Exited()) }

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// await shows live output until event is closed or there is cause not to wait.
func (j *job) await(ctx context.Context, call *tool.Call, event <-chan struct{}, patience time.Duration) {
	began, ticker := time.Now(), time.NewTicker(showEvery)
	defer ticker.Stop()
	for {
		select {
		case <-event:
			return
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if text := j.output.takeLive(); text != "" {
			call.Show(text)
		}
		if waited := time.Since(began); waited >= patience || waited >= steerAfter && call.Steered() {
			return
		}
	}
}

// outcome says how a command that has exited ended.
func (j *job) outcome() string {
	switch exit := j.process.Exit(); {
	case exit.Err != nil:
		return fmt.Sprintf("[Failed: %v.]", exit.Err)
	case exit.Stopped:
		return "[Stopped.]"
	default:
		return fmt.Sprintf("[Exit status %d%s]", exit.Status, limitHints[exit.Status])
	}
}

var limitHints = map[int]string{
	128 + 9:  ": killed, perhaps for using too much memory or processor time",
	128 + 24: ": over the limit of processor time",
}

// report gives the output that is new, and how the command stands.
func (j *job) report() tool.Result {
	// The state is read first, so that no output is missing from the report of an exit.
	exited, ended := j.exited(), happened(j.process.Ended())
	text, log := j.output.take()
	result := tool.Result{WholeAt: log}
	var notes []string
	for _, refusal := range j.network.Refusals() {
		if !strings.Contains(text, refusal) {
			notes = append(notes, networkNote(refusal))
		}
	}
	for _, masking := range j.network.Maskings() {
		notes = append(notes, networkNote(masking))
	}
	if exited {
		j.told.Store(true)
		exit := j.process.Exit()
		result.Failed = exit.Status != 0 || exit.Err != nil
		if result.Failed || text == "" || log != "" {
			notes = append(notes, j.outcome())
		}
		if exit.Lingering && !ended {
			notes = append(notes, fmt.Sprintf("[It left processes in the background. For `process`, their id is %s.]", j.id))
		}
	} else {
		notes = append(notes, fmt.Sprintf("[Still running, with id %s. You will be told when it exits; use `process` to wait for it or stop it.]", j.id))
	}
	if text != "" && len(notes) > 0 && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	result.Text = text + strings.Join(notes, "\n")
	return result
}

func networkNote(text string) string { return "[Network: " + text + "]" }

// follow keeps a job that outlives its call within reach, until its last process has ended.
func (t *toolset) follow(ctx context.Context, call *tool.Call, j *job, exited func()) {
	key := jobKey{call.Task, j.id}
	t.mu.Lock()
	t.jobs[key] = j
	t.mu.Unlock()
	go func() {
		exit := j.process.Exit()
		exited()
		if exit.Lingering {
			j.announce(ctx, call)
		}
		<-j.process.Ended()
		j.network.Close()
		j.output.close(j.outcome())
		j.announce(ctx, call)
		t.dropIfDone(key, j)
	}()
}

// dropIfDone keeps a job that has ended for as long as it has requests to hand over.
func (t *toolset) dropIfDone(key jobKey, j *job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if happened(j.process.Ended()) && j.network.CountUnsent() == 0 {
		delete(t.jobs, key)
	}
}

// unfinished names what would be lost if a task's turn ended now.
func (t *toolset) unfinished(_ context.Context, task string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var facts []string
	for key, j := range t.jobs {
		switch {
		case key.task != task:
		case j.network.CountUnsent() > 0:
			facts = append(facts, fmt.Sprintf("The command with id %s made requests that have not been sent: reading it with `process` puts them to the user.", j.id))
		case !j.keep && !j.exited():
			facts = append(facts, fmt.Sprintf("The command with id %s is still running, and would be stopped: wait for it with `process`, or stop it.", j.id))
		}
	}
	slices.Sort(facts)
	return strings.Join(facts, " ")
}

// announce tells the agent of an exit that it did not cause and has not read about.
func (j *job) announce(ctx context.Context, call *tool.Call) {
	j.reading.Lock()
	defer j.reading.Unlock()
	if j.told.Swap(true) || j.process.Exit().Stopped {
		return
	}
	// The output stays out of the message: it is a command's words, which belong in a tool's result.
	text := fmt.Sprintf("The command with id %s has ended. %s Use `process` to read its output.", j.id, j.outcome())
	if j.network.CountUnsent() > 0 {
		text += " That also puts its unsent requests to the user."
	}
	if err := call.Notify(ctx, text); err != nil {
		slog.Warn("cannot report a command's exit", "task", call.Task, "call", j.id, "error", err)
	}
}
