package main

import (
	"context"
	"errors"
	"fmt"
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

// lab makes the installations that are measured.
type lab struct{ binary, folder string }

type installation struct {
	*rig.Rig
	model *standin.Server
}

// with gives use a new home whose model follows the script.
func (l lab) with(script standin.Script, use func(installation) error) error {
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
	if err := home.Configure(rig.Provider("lab", model, 200_000) + "[roles]\ndefault = \"lab/large\"\n"); err != nil {
		return err
	}
	return errors.Join(use(installation{home, model}), home.Stop())
}

// timeTask is how long `halley run` takes, from its start to its exit.
func (i installation) timeTask() (time.Duration, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	command, start := i.Command(ctx, "run", "Do the work."), time.Now()
	output, err := command.CombinedOutput()
	took := time.Since(start)
	if err != nil || !strings.Contains(string(output), finalAnswer) {
		return 0, fmt.Errorf("the task did not finish (%s): %s", command.ProcessState, output)
	}
	return took, nil
}

// peakMegabytes is the most memory that the server has had resident.
func (i installation) peakMegabytes() (float64, error) {
	server, err := i.Server()
	if err != nil {
		return 0, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)/2]+times[len(times)/2]) / 2 / float64(time.Millisecond)
}
