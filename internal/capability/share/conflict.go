package share

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"

	"halley/internal/sandbox"
	"halley/internal/tool"
)

// yield lets the user's versions into the copy, and moves the task's own out of
// it. A model that then tries again without merging overwrites nothing. It
// returns the error that tells the model so.
func (s *Service) yield(call *tool.Call, record *ledger, opened originals, conflicts []change) error {
	root, err := os.OpenRoot(s.cfg.Task(call.Task).Workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	aside := path.Join("conflicts", call.ID)
	for _, c := range conflicts {
		f := &record.Folders[c.Folder]
		if err = yieldOne(root, aside, f, opened[c.Folder], c.Name); err != nil {
			break
		}
	}
	names := listed(copies(record.Folders, conflicts))
	if err := errors.Join(err, s.save(call.Task, foldersRecord, record)); err != nil {
		return fmt.Errorf("Nothing was applied: the user has meanwhile changed %s, and their versions could not be fetched: %w", names, err)
	}
	return fmt.Errorf("Nothing was applied: the user has meanwhile changed or deleted %s. Those paths now hold the user's version. "+
		"Yours, unless you had deleted it, is at the same path below %s/%s/. Make your change again on the user's version, keeping theirs, "+
		"and call apply_changes again. Your other changes are still in place.", names, sandbox.WorkspacePath, aside)
}

func yieldOne(root *os.Root, aside string, f *shared, o original, name string) error {
	filler := sandbox.NewFiller(root, func(string) bool { return true })
	copied := path.Join(f.Copy, name)
	for _, step := range append(parents(copied), copied) {
		// What stands where the user has a folder is in the way too.
		if info, err := root.Lstat(step); err == nil && (step == copied || !info.IsDir()) {
			if err := errors.Join(enterParents(filler, path.Join(aside, step)), filler.Finish()); err != nil {
				return err
			}
			if err := root.Rename(step, path.Join(aside, step)); err != nil {
				return err
			}
		}
	}
	if f.Base[name].Kind == folder {
		maps.DeleteFunc(f.Base, func(other string, _ state) bool { return strings.HasPrefix(other, name+"/") })
	}
	delete(f.Base, name)
	entry, found, err := o.entry(name)
	if err != nil || !found || entry.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return err
	}
	if err := enterParents(filler, copied); err != nil {
		return err
	}
	theirs, err := copyEntry(o.tree, entry, filler, copied)
	f.set(name, theirs)
	return errors.Join(err, filler.Finish())
}

// enterParents readies a filler to add one path.
func enterParents(filler *sandbox.Filler, name string) error {
	for _, parent := range parents(name) {
		if err := filler.Add(folderEntry(parent), nil); err != nil {
			return err
		}
	}
	return nil
}
