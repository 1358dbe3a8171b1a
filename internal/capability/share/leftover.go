package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"halley/internal/sandbox"
)

// changedIn returns the changes in some of a task's copies.
func (s *Service) changedIn(ctx context.Context, task string, folders []shared) (changes []change, err error) {
	err = s.inWorkspace(task, func(workspace *sandbox.Workspace) (err error) {
		changes, err = s.findChanges(ctx, workspace, folders)
		return err
	})
	return changes, err
}

const (
	foldersUnchecked    = "The shared folders could not be checked for changes. "
	repositoryUnchecked = "Changes in repo/ may not have reached you, since it could not be checked. "
)

// unapplied objects to an answer for as long as the user has not decided on the changes.
func (s *Service) unapplied(ctx context.Context, task string) string {
	var record ledger
	var changes []change
	err := s.load(task, foldersRecord, &record)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	if err == nil {
		changes, err = s.changedIn(ctx, task, record.Folders)
	}
	switch {
	case err != nil:
		return foldersUnchecked + err.Error()
	case len(changes) == 0 || fingerprint(changes) == record.Denied:
		return ""
	}
	return fmt.Sprintf("These changes were made only in the copy: %s. They reach the shared folder through apply_changes.", listed(copies(record.Folders, changes)))
}

// leftInFolders tells the user which changes their folders lack.
func (s *Service) leftInFolders(ctx context.Context, task string) string {
	var record ledger
	if err := s.load(task, foldersRecord, &record); errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err != nil {
		return foldersUnchecked + err.Error()
	}
	var notes []string
	tell := func(folders []shared, format string) {
		if changes, err := s.changedIn(ctx, task, folders); err != nil {
			notes = append(notes, foldersUnchecked+err.Error())
		} else if len(changes) > 0 {
			notes = append(notes, fmt.Sprintf(format, listed(copies(folders, changes)), task))
		}
	}
	tell(record.Folders, "Not applied to your files: %s. To be asked again, run `halley send %s \"Apply the changes\"`.")
	tell(record.ReadOnly, "Changed only in the task's copy of a read-only share: %s. To get them, run `halley send %s \"Put the changed files in outputs/\"`.")
	return strings.Join(notes, " ")
}

// undelivered is how the clone differs from what the user has.
type undelivered struct {
	// from is a commit and to a tree, both in the host's copy.
	from, to string
	names    []string
}

func (s *Service) findUndelivered(ctx context.Context, task string, repo repository) (u undelivered, err error) {
	u.from = cmp.Or(repo.Delivered, repo.Base)
	if u.to, err = s.snapshot(ctx, task, u.from); err != nil {
		return u, err
	}
	names, err := s.hostGit(task).run(ctx, "diff-tree", "-r", "-z", "--name-only", u.from, u.to)
	u.names = strings.FieldsFunc(names, func(r rune) bool { return r == 0 })
	return u, err
}

// unproposed objects only once, since only the agent knows whether a pull
// request is wanted. What fails here is reported by leftInRepository.
func (s *Service) unproposed(ctx context.Context, task string) string {
	var repo repository
	if err := s.load(task, repositoryRecord, &repo); err != nil || repo.Considered {
		return ""
	}
	left, err := s.findUndelivered(ctx, task, repo)
	if err != nil || len(left.names) == 0 || s.amend(task, func(repo *repository) { repo.Considered = true }) != nil {
		return ""
	}
	return fmt.Sprintf("These changes are only in the clone, committed or not: %s. If they are the work that was asked for, open_pull_request proposes them. "+
		"If they are scratch files, they should go. If no branch or pull request is wanted, they can stay, and are handed over as a patch.", listed(left.names))
}

// leftInRepository puts what was not delivered among the outputs, and tells the user.
func (s *Service) leftInRepository(ctx context.Context, task string) string {
	var repo repository
	var left undelivered
	err := s.load(task, repositoryRecord, &repo)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	patch := "halley-" + task + ".patch"
	s.removeOutput(task, patch) // It is that of an earlier answer.
	if err == nil {
		left, err = s.findUndelivered(ctx, task, repo)
	}
	if err != nil {
		return repositoryUnchecked + err.Error()
	}
	if len(left.names) == 0 {
		return ""
	}
	text := fmt.Sprintf("Not delivered to a branch or a pull request: %s.", listed(left.names))
	if err := s.writePatch(ctx, task, patch, left); err != nil {
		return fmt.Sprintf("%s They are in repo/, and no patch could be saved: %v.", text, err)
	}
	text += fmt.Sprintf(" The output %s has these changes, for `git apply` on commit %.12s.", patch, left.from)
	if rewrites, err := treeRewrites(ctx, s.hostGit(task), left.from, left.to); err == nil {
		if gained, _ := gainedMarks(rewrites); len(gained) > 0 {
			text += fmt.Sprintf(" Read it first: %s gains the text %s, which may stand where a real value was.", quoted(gained[0].file), gained[0].mark)
		}
	}
	return text
}

func (s *Service) removeOutput(task, name string) {
	if root, err := os.OpenRoot(s.cfg.Task(task).Workspace); err == nil {
		_ = root.Remove(path.Join("outputs", name)) // Mostly there is none.
		root.Close()
	}
}

func (s *Service) writePatch(ctx context.Context, task, name string, left undelivered) error {
	patch, output := io.Pipe()
	defer patch.Close()
	command := s.hostGit(task).command(ctx, "diff-tree", "-r", "-M", "--patch", "--binary", left.from, left.to)
	command.Stdout, command.WaitDelay = output, 0
	go func() { output.CloseWithError(command.Run()) }()
	return s.inWorkspace(task, func(workspace *sandbox.Workspace) error {
		_, err := workspace.WriteFile(path.Join("outputs", name), patch)
		return err
	})
}
