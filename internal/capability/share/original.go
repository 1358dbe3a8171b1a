package share

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"halley/internal/sandbox"
)

// original is a folder of the user's, open for checking and changing.
type original struct {
	*os.Root
	tree *sandbox.Workspace
	own  ownFolders
}

// originals are in the order of the ledger's folders.
type originals []original

func (s *Service) openOriginals(folders []shared) (opened originals, err error) {
	own := s.ownFolders()
	for _, f := range folders {
		o := original{own: own}
		if place, _ := filepath.EvalSymlinks(f.Path); place != f.Path {
			err = errors.New("it has been moved, deleted or replaced by a link")
		} else if o.Root, err = os.OpenRoot(f.Path); err == nil {
			if o.tree, err = sandbox.OpenFolder(f.Path); err != nil {
				o.Close()
			}
		}
		if err != nil {
			opened.close()
			return nil, fmt.Errorf("Nothing was changed, because the user's folder %s cannot be opened: %w. Put the changed files in outputs/, and tell the user.", f.Path, err)
		}
		opened = append(opened, o)
	}
	return opened, nil
}

func (opened originals) close() {
	for _, o := range opened {
		o.Close()
		o.tree.Close()
	}
}

// entry describes a path without following a link anywhere in it. Whatever lies
// behind a link or a file counts as not found.
func (o original) entry(name string) (entry sandbox.Entry, found bool, err error) {
	var info fs.FileInfo
	for _, step := range append(parents(name), name) {
		if info != nil && !info.IsDir() {
			return entry, false, nil
		}
		if info, err = o.Lstat(step); errors.Is(err, fs.ErrNotExist) {
			return entry, false, nil
		}
		if err != nil {
			return entry, false, err
		}
		if o.own.has(info) {
			return entry, false, fmt.Errorf("%s holds Halley's own files, which no task may change; remove it from the copy", quoted(step))
		}
	}
	entry = sandbox.Entry{Name: name, Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Modified: info.ModTime()}
	if info.Mode().Type() == fs.ModeSymlink {
		entry.Target, err = o.Readlink(name)
	}
	return entry, true, err
}

func (o original) state(name string) (state, error) {
	entry, found, err := o.entry(name)
	if err != nil || !found {
		return state{}, err
	}
	return stateOf(o.tree, entry, nil)
}

// compare sorts out the changes that are still to be made, and the paths at
// which the user has done something else meanwhile.
func (opened originals) compare(changes []change) (due, conflicts []change, err error) {
	type place struct {
		folder int
		name   string
	}
	// settled holds each path that has been looked at, and whether it conflicts.
	settled := map[place]bool{}
	for _, c := range changes {
		steps := []change{}
		for _, parent := range parents(c.Name) {
			if c.After.Kind != absent {
				steps = append(steps, change{c.Folder, parent, state{Kind: folder}, state{Kind: folder}})
			}
		}
		for _, step := range append(steps, c) {
			conflicting, known := settled[place{c.Folder, step.Name}]
			if !known {
				now, err := opened[c.Folder].state(step.Name)
				if err != nil {
					return nil, nil, fmt.Errorf("Nothing was changed: %w.", err)
				}
				conflicting = now != step.Before && now != step.After
				settled[place{c.Folder, step.Name}] = conflicting
				if conflicting {
					conflicts = append(conflicts, step)
				} else if now != step.After {
					due = append(due, step)
				}
			}
			if conflicting {
				break
			}
		}
	}
	return due, conflicts, nil
}

// model returns the file whose owner a new file at that path should have.
func (o original) model(name string) (fs.FileInfo, error) {
	info, err := o.Lstat(name)
	if err != nil && name != "." {
		return o.model(path.Dir(name))
	}
	return info, err
}
