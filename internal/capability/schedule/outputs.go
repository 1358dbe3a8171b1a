package schedule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"halley/internal/sandbox"
)

// copyOutputs gives the last run's deliverables a new folder below the plan's
// Out. No one watches a run, so a name that a model chose replaces nothing.
func (s *Service) copyOutputs(ctx context.Context, r record, workspace *sandbox.Workspace) error {
	if r.Out == "" {
		return nil
	}
	names, err := workspace.Files("outputs")
	if err != nil || len(names) == 0 {
		return err
	}
	draft := filepath.Join(r.Out, ".halley-"+r.lastTask)
	defer os.RemoveAll(draft)
	// Out itself is not made: it may be on a disk that is not mounted.
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o777)); err != nil {
		return err
	}
	for _, name := range names {
		local, err := filepath.Localize(name)
		if err != nil {
			return fmt.Errorf("the name %q is not allowed", name)
		}
		if err := errors.Join(ctx.Err(), copyOutput(workspace, name, filepath.Join(draft, local))); err != nil {
			return err
		}
	}
	first := filepath.Join(r.Out, s.DB.Now().In(r.location()).Format("2006-01-02-1504-")+r.lastTask)
	for folder, turn := first, 2; ; folder, turn = fmt.Sprintf("%s-%d", first, turn), turn+1 {
		if err := os.Rename(draft, folder); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

func copyOutput(workspace *sandbox.Workspace, name, to string) error {
	file, err := workspace.Open(path.Join("outputs", name))
	if err != nil {
		return err
	}
	defer file.Close()
	return writeSynced(to, file, 0o666)
}
