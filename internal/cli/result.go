package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"halley/internal/cli/screen"
	"halley/internal/cli/transfer"
	"halley/internal/event"
	"halley/internal/task"
)

// listedFiles is how many files are named before the rest are only counted.
const listedFiles = 20

// resultLine is the last line of `run --json`.
type resultLine struct {
	Type string `json:"type"`
	task.Result
}

func (p *program) printResult(result task.Result) error {
	return p.printJSON(resultLine{Type: "result", Result: result})
}

// seeThrough follows a task, hands over what it made, and ends the command as
// the task stands.
func (p *program) seeThrough(ctx context.Context, f *follower, flags taskFlags) error {
	if flags.detach {
		return p.detach(context.WithoutCancel(ctx), f.id)
	}
	result, err := f.follow(ctx)
	if err != nil {
		return err
	}
	if err := f.handOver(ctx, result, flags.out); err != nil {
		return err
	}
	if !p.json {
		p.advise(result)
	}
	return exitFor(result.Status)
}

func (p *program) detach(ctx context.Context, id string) error {
	if !p.json {
		p.stdout.Say("%s", id)
		p.stderr.Say("The task goes on in the background. `halley resume %s` follows it.", id)
		return nil
	}
	result, err := p.server.Get(ctx, id)
	if err != nil {
		return err
	}
	return p.printResult(result)
}

// handOver copies the outputs and prints the result. The copying comes first, so
// that a reader of standard output that has left costs no file.
func (f *follower) handOver(ctx context.Context, result task.Result, out string) error {
	var saved delivery
	if out != "" && (!f.paused || result.Status.Ended()) {
		if f.paused {
			ctx = context.WithoutCancel(ctx)
		}
		saved = f.deliver(ctx, result.Task, out)
	}
	if f.json {
		if err := f.printResult(result); err != nil {
			return err
		}
	} else if err := f.printAnswer(result); err != nil {
		return err
	}
	f.listFiles(f.stderr, result, saved, f.howToSave)
	if !f.json {
		f.stderr.Lines([]string{"", f.stderr.Standing(result)})
	}
	explained := len(result.Requests) > 0 || f.progress.Noticed(result.Reason)
	if result.Reason != "" && !explained {
		f.stderr.Say("%s", result.Reason)
	}
	return saved.err
}

func (p *program) printAnswer(result task.Result) error {
	if result.Answer == "" {
		return nil
	}
	if p.stdout.Terminal() {
		fmt.Fprintln(p.stdout)
	}
	if err := p.stdout.Answer(result.Answer); err != nil {
		return err
	}
	if json.Valid([]byte(result.Answer)) {
		p.stderr.Sources(result)
	} else {
		p.stdout.Sources(result)
	}
	return nil
}

// advise says what the user can type next.
func (p *program) advise(result task.Result) {
	p.listRequests(p.stderr, result)
	switch {
	case result.Status != event.Waiting || len(result.Requests) > 0:
	case result.Until.IsZero():
		p.stderr.Say("To go on: halley resume %s", result.Task)
	default:
		p.stderr.Say("It wakes by itself at %s. `halley resume %s` follows it.", screen.Moment(result.Until), result.Task)
	}
}

// delivery is what came of copying a task's outputs.
type delivery struct {
	tried  bool
	copies []transfer.Copied
	err    error
}

func (p *program) deliver(ctx context.Context, id, folder string) delivery {
	copies, err := transfer.CopyOutputs(ctx, p.server, id, folder)
	failures := 0
	for _, copied := range copies {
		if copied.Err == nil {
			continue
		}
		if failures++; err == nil {
			err = fmt.Errorf("%s: %w", screen.Name(copied.Path), copied.Err)
		}
	}
	if failures > 1 {
		err = fmt.Errorf("%w (and %d more)", err, failures-1)
	}
	if err != nil {
		err = fmt.Errorf("not every output was copied: %w. The task keeps them all: `%s` copies them to another folder", err, saveCommand(id))
	}
	return delivery{tried: true, copies: copies, err: err}
}

func saveCommand(id string) string { return "halley show " + screen.Line(id) + " --out DIR" }

// listFiles names the files that were saved, or else those that can be.
func (p *program) listFiles(out screen.Output, result task.Result, saved delivery, howToSave string) {
	var names, moved []string
	for _, copied := range saved.copies {
		if copied.Err == nil {
			names = append(names, screen.Name(copied.Path))
		}
		if copied.Earlier != "" {
			moved = append(moved, screen.Name(copied.Path)+" → "+screen.Name(copied.Earlier))
		}
	}
	heading := "Saved"
	if !saved.tried {
		heading = "Files (to save them: " + howToSave + ")"
		for _, name := range result.Files {
			names = append(names, screen.Name(name))
		}
	}
	if len(names) > listedFiles+1 {
		names = append(names[:listedFiles], fmt.Sprintf("and %d more", len(names)-listedFiles))
	}
	if !p.json {
		out.Section(heading, names)
	}
	p.stderr.Section("Renamed, since they differ from the new files", moved)
}
