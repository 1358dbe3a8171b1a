package share

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"halley/internal/sandbox"
)

// change is one path of a shared folder whose copy differs from the base.
type change struct {
	// Folder is an index into the ledger's.
	Folder        int
	Name          string
	Before, After state
}

// findChanges returns the changes by folder and name, so that a folder comes
// before what it holds. It reads every file, since a command can set any time.
func (s *Service) findChanges(ctx context.Context, workspace *sandbox.Workspace, folders []shared) (changes []change, err error) {
	allowed := s.limits.grown()
	room := allowed
	for i, f := range folders {
		first, seen := len(changes), make(map[string]bool, len(f.Base))
		err := surveyBelow(workspace, f.Copy, func(name string, entry sandbox.Entry, size int64) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if !room.take(entry.Mode, size) {
				return fmt.Errorf("The shared folders have grown past %v. Remove what the user does not need from them.", allowed)
			}
			before := f.Base[name]
			after, err := stateOf(workspace, entry, nil)
			if before.Kind == file && after.Kind == file && workable(after.Mode) == workable(before.Mode) && after.Mode&0o200 != 0 {
				after.Mode = before.Mode
			}
			if seen[name] = true; after != before {
				changes = append(changes, change{i, name, before, after})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for name, before := range f.Base {
			if !seen[name] {
				changes = append(changes, change{Folder: i, Name: name, Before: before})
			}
		}
		slices.SortFunc(changes[first:], func(a, b change) int { return strings.Compare(a.Name, b.Name) })
	}
	return changes, nil
}

func fingerprint(changes []change) string {
	hash := sha256.New()
	for _, c := range changes {
		fmt.Fprintf(hash, "%d %q %d %o %s %q\n", c.Folder, c.Name, c.After.Kind, c.After.Mode, c.After.Hash, c.After.Target)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// leadsOut reports whether a new link could take the user's own programs out of
// the folder or into .git. A ".." after a name is refused, since that name may
// be a link too.
func (c change) leadsOut() bool {
	if c.After.Kind != link {
		return false
	}
	named := false
	for part := range strings.SplitSeq(c.After.Target, "/") {
		if isGitName(part) || named && part == ".." {
			return true
		}
		named = named || part != ".." && part != "."
	}
	reached := path.Join(path.Dir(c.Name), c.After.Target)
	return path.IsAbs(c.After.Target) || reached == ".." || strings.HasPrefix(reached, "../")
}

// advance makes applied changes the base of later ones.
func (l *ledger) advance(changes []change) {
	for _, c := range changes {
		l.Folders[c.Folder].set(c.Name, c.After)
	}
}

func (f *shared) set(name string, now state) {
	if now.Kind == absent {
		delete(f.Base, name)
	} else {
		f.Base[name] = now
	}
}

func copies(folders []shared, changes []change) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = path.Join(folders[c.Folder].Copy, c.Name)
	}
	return names
}
