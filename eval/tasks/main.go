// Command tasks gives the built binary ten small jobs on files, checks what
// comes back and prints the score. The cases are model-labelled, and were
// frozen before any prompt was tuned: tune on others, with -cases.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"
)

// runner runs tasks in a home of their own.
type runner struct {
	binary string
	model  string
	cases  string
	work   string
	limit  time.Duration
}

// result is the part of the last line of "halley run --json" that is scored.
type result struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Answer string `json:"answer"`
}

func main() {
	var r runner
	flag.StringVar(&r.binary, "halley", "", "the binary to score (default: build ./cmd/halley)")
	flag.StringVar(&r.model, "model", "", "provider/model (default: the one that Halley chooses)")
	flag.StringVar(&r.cases, "cases", "eval/tasks/cases", "the folder of cases")
	flag.StringVar(&r.work, "keep", "", "a new folder in which to keep each task's events and files")
	flag.DurationVar(&r.limit, "limit", 15*time.Minute, "the time allowed for one task")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := r.score(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (r *runner) score(ctx context.Context) error {
	cases, err := readCases(r.cases)
	if err != nil {
		return err
	}
	if r.work == "" {
		if r.work, err = os.MkdirTemp("", "halley-tasks-"); err != nil {
			return err
		}
		defer os.RemoveAll(r.work)
	} else if err := os.Mkdir(r.work, 0o700); err != nil {
		return err
	}
	defer func() { _ = r.command(context.WithoutCancel(ctx), "stop").Run() }()
	if err := r.prepare(ctx); err != nil {
		return err
	}

	passed := 0
	for _, c := range cases {
		began := time.Now()
		fault, err := r.attempt(ctx, c)
		if err != nil {
			return err
		}
		if fault == "" {
			passed++
		}
		fmt.Printf("%-10s %5.0f s  %s\n", c.Name, time.Since(began).Seconds(), cmp.Or(fault, "passed"))
	}
	fmt.Printf("%d of %d\n", passed, len(cases))
	return nil
}

// prepare builds the binary, and installs the local model if there is no other.
func (r *runner) prepare(ctx context.Context) error {
	if r.binary == "" {
		// Windows needs the suffix, and no other system minds it.
		r.binary = filepath.Join(r.work, "halley.exe")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", r.binary, "./cmd/halley").CombinedOutput(); err != nil {
			return fmt.Errorf("build halley: %w\n%s", err, output)
		}
	}
	if r.model == "" && r.command(ctx, "models").Run() != nil {
		install := r.command(ctx, "setup", "--yes", "model")
		install.Stderr = os.Stderr
		if err := install.Run(); err != nil {
			return fmt.Errorf("install a model: %w", err)
		}
	}
	return nil
}

// attempt returns what is wrong with a task's outcome. An error is a failure to
// run it at all, which says nothing of the model.
func (r *runner) attempt(ctx context.Context, c taskCase) (fault string, err error) {
	inputs, err := filepath.Glob(filepath.Join(r.cases, c.Name, "in", "*"))
	if err != nil {
		return "", err
	}
	out := filepath.Join(r.work, c.Name)
	args := []string{"run", c.Goal, "--json", "--out", out, "--timeout", r.limit.String()}
	for _, input := range inputs {
		args = append(args, "--file", input)
	}
	if r.model != "" {
		args = append(args, "--model", r.model)
	}
	command := r.command(ctx, args...)
	var complaint strings.Builder
	command.Stderr = &complaint
	events, failure := command.Output()
	if err := errors.Join(ctx.Err(), os.WriteFile(out+".jsonl", events, 0o600)); err != nil {
		return "", err
	}
	events = bytes.TrimSpace(events)
	var last result
	if json.Unmarshal(events[bytes.LastIndexByte(events, '\n')+1:], &last) != nil || last.Type != "result" {
		return "", errors.Join(fmt.Errorf("%s gave no result for %s. %s", r.binary, c.Name, complaint.String()), failure)
	}
	if wrong := c.check(last, out, filepath.Join(r.cases, c.Name, "out")); wrong != nil {
		fault = wrong.Error()
	}
	return fault, nil
}

func (r *runner) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, r.binary, args...)
	command.Env = append(os.Environ(), "HALLEY_HOME="+filepath.Join(r.work, "home"))
	return command
}
