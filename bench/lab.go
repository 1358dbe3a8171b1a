package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/rig"
	"halley/internal/testkit/standin"
)

// finalAnswer ends every script, and proves that a task ran it through.
const finalAnswer = "All done."

// settings lift the budgets, which thousands of replies would pass.
const settings = `
[roles]
default = "lab/large"

[budget]
task = 1000
day = 100000
`

// patience only keeps a fault from hanging the benchmark.
const patience = 5 * time.Minute

// lab makes the installations that are measured.
type lab struct{ binary, folder string }

type installation struct {
	*rig.Rig
	model *standin.Server
}

// with gives use a new home whose model follows the script.
func (l lab) with(script standin.Script, use func(installation) error) error {
	return l.withWindow(200_000, script, use)
}

func (l lab) withWindow(window int, script standin.Script, use func(installation) error) error {
	root, err := os.MkdirTemp(l.folder, "")
	if err != nil {
		return err
	}
	home, err := rig.New(l.binary, root)
	if err != nil {
		return err
	}
	model := standin.New(llm.Anthropic, standin.Options{}, script)
	defer model.Close()
	home.Env = append(home.Env, "LAB_KEY=bench-key")
	if err := home.Configure(rig.Provider("lab", model, window) + settings); err != nil {
		return err
	}
	return errors.Join(use(installation{home, model}), home.Stop())
}

// timeTask is how long `halley run` takes, from its start to its exit.
func (i installation) timeTask() (time.Duration, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command, start := i.Command(ctx, "run", "Do the work."), time.Now()
	output, err := command.CombinedOutput()
	took := time.Since(start)
	if err != nil || !strings.Contains(string(output), finalAnswer) {
		return 0, fmt.Errorf("the task did not finish (%s): %s", command.ProcessState, output)
	}
	return took, nil
}

// start makes sure that a server runs.
func (i installation) start() error {
	if output, err := i.Command(context.Background(), "tasks").CombinedOutput(); err != nil {
		return fmt.Errorf("halley tasks: %w: %s", err, output)
	}
	return nil
}

func (i installation) create(goal string) (task string, err error) {
	var created struct{ ID string }
	err = i.Call(context.Background(), http.MethodPost, "/tasks", map[string]string{"goal": goal}, &created)
	return created.ID, err
}

// standing is what the benchmark reads of a task.
type standing struct {
	Status, Answer, Reason string
	Until                  time.Time
}

// rest waits until a task is not running, and must find it in this status.
func (i installation) rest(task, status string) (got standing, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := i.Follow(ctx, task, "until_rest=true", func(string) bool { return true }); err != nil {
		return got, err
	}
	if err = i.Call(ctx, http.MethodGet, "/tasks/"+task, nil, &got); err == nil && got.Status != status {
		err = fmt.Errorf("a task is not %s: %+v", status, got)
	}
	return got, err
}

func receive[T any](what string, signal <-chan T) (value T, err error) {
	select {
	case value = <-signal:
		return value, nil
	case <-time.After(patience):
		return value, fmt.Errorf("waited in vain for %s", what)
	}
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)/2]+times[len(times)/2]) / 2 / float64(time.Millisecond)
}
