package schedule

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"halley/internal/egress"
	"halley/internal/sandbox"
)

const (
	// errorsFile keeps progress meters and warnings out of what is compared.
	errorsFile = ".stderr"
	// With pipefail, a fetch that fails early in a pipeline is not an empty page.
	commandPreamble = "exec 2>" + errorsFile + "; set -o pipefail; "
	// brokenPipe is the status of a pipeline that `head` has cut short.
	brokenPipe      = 141
	shownErrorBytes = 400
)

// readCommand runs a command in a sandbox of its own, which has copies of the
// schedule's files and may read the network but not write to it.
func (s *Service) readCommand(ctx context.Context, r record) (string, error) {
	box := "watch-" + r.id
	if err := sandbox.RemoveTask(s.Config, box); err != nil { // what a crash left
		return "", err
	}
	defer func() {
		s.Sandboxes.Kill(box)
		_ = sandbox.RemoveTask(s.Config, box)
	}()
	workspace, err := sandbox.OpenWorkspace(s.Config, box)
	if err != nil {
		return "", err
	}
	defer workspace.Close()
	if _, err := s.copyOut(r.id, inputsFolder, workspace); err != nil {
		return "", err
	}
	session := s.Proxy.Open(ctx, egress.Origin{Owner: r.owner, Task: box}, nil)
	defer session.Close()
	var output cappedOutput
	process, err := s.Sandboxes.Start(ctx, box, sandbox.Command{
		Script: commandPreamble + r.WatchCommand, Output: &output, Environment: session.Environment(sandbox.ProxyAddress),
	})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { s.Sandboxes.Kill(box) })()
	exit := process.Exit()
	process.Stop()
	switch refusals := session.Refusals(); {
	case exit.Err != nil:
		return "", exit.Err
	case len(refusals) > 0:
		return "", fmt.Errorf("a request of the command's was refused: %s", refusals[0])
	case exit.Status != 0 && exit.Status != brokenPipe:
		return "", fmt.Errorf("the command ended with status %d%s", exit.Status, lastErrors(workspace))
	}
	return output.text.String(), nil
}

type cappedOutput struct{ text bytes.Buffer }

func (o *cappedOutput) Write(p []byte) (int, error) {
	if o.text.Len()+len(p) > maxWatchedText {
		return 0, errTooLong
	}
	return o.text.Write(p)
}

func lastErrors(workspace *sandbox.Workspace) string {
	file, err := workspace.Open(errorsFile)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-shownErrorBytes, io.SeekEnd) // A shorter file is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(file, shownErrorBytes))
	return strings.TrimSuffix(": "+squeeze(string(tail)), ": ")
}
