package share

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"halley/internal/store"
)

var errRaced = errors.New("it changed at that very moment")

// swap applies changes so that they can be taken back, also after a crash. New
// files are first written whole to a staging folder in each original, and old
// ones are moved there, so that each step is a rename.
type swap struct {
	originals originals
	blobs     store.Blobs
	staging   string
}

func (w swap) before(c change) string { return path.Join(w.staging, "before", c.Name) }
func (w swap) after(c change) string  { return path.Join(w.staging, "after", c.Name) }

// begun reports whether a swap has left something behind.
func (w swap) begun() bool {
	return slices.ContainsFunc(w.originals, func(o original) bool { return o.exists(w.staging) })
}

func (o original) exists(name string) bool {
	_, err := o.Lstat(name)
	return err == nil
}

func (w swap) run(changes []change) error {
	if err := w.each(changes, w.stage); err != nil {
		return err
	}
	if err := w.each(reversed(changes), w.vacate); err != nil {
		return err
	}
	return w.each(changes, w.place)
}

func (w swap) each(changes []change, step func(original, change) error) error {
	for _, c := range changes {
		if err := step(w.originals[c.Folder], c); err != nil {
			return fmt.Errorf("%s could not be changed: %w", quoted(c.Name), cause(err))
		}
	}
	return nil
}

func reversed(changes []change) []change {
	changes = slices.Clone(changes)
	slices.Reverse(changes)
	return changes
}

// cause drops the staging folder's path from an error.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (w swap) stage(o original, c change) error {
	if err := o.MkdirAll(w.staging, 0o700); err != nil {
		return err
	}
	if c.After.Kind != file && c.After.Kind != link {
		return nil
	}
	staged := w.after(c)
	like, err := o.model(c.Name)
	if err = errors.Join(err, o.MkdirAll(path.Dir(staged), 0o700)); err != nil {
		return err
	}
	if c.After.Kind == link {
		err = o.Symlink(c.After.Target, staged)
	} else {
		err = w.write(o, staged, c.After)
	}
	adoptOwner(o.Root, staged, like)
	return err
}

func (w swap) write(o original, name string, content state) error {
	blob, err := w.blobs.Open(content.Hash)
	if err != nil {
		return err
	}
	defer blob.Close()
	staged, err := o.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(staged, blob)
	return errors.Join(err, staged.Chmod(content.Mode), staged.Sync(), staged.Close())
}

// vacate removes what is deleted, or gives way to something of another kind.
func (w swap) vacate(o original, c change) error {
	switch {
	case c.Before.Kind == absent || c.Before.Kind == c.After.Kind:
		return nil
	case c.Before.Kind != folder:
		return w.setAside(o, c)
	}
	if now, err := o.state(c.Name); err != nil || now.Kind != folder {
		return errRaced
	}
	// A folder that holds something which the copy never had stays.
	if err := o.Remove(c.Name); !errors.Is(err, fs.ErrExist) || c.After.Kind != absent {
		return err
	}
	return nil
}

// setAside checks the original once it is out of everyone's way, so that no
// save can fall between the check and the change.
func (w swap) setAside(o original, c change) error {
	if entry, found, err := o.entry(c.Name); err != nil || !found || entry.Mode.IsDir() {
		return errRaced
	}
	if err := o.MkdirAll(path.Dir(w.before(c)), 0o700); err != nil {
		return err
	}
	if err := o.Rename(c.Name, w.before(c)); err != nil {
		return err
	}
	if moved, err := o.state(w.before(c)); err != nil || moved != c.Before {
		return errRaced
	}
	return nil
}

func (w swap) place(o original, c change) error {
	if c.After.Kind == absent {
		return nil
	}
	if c.Before.Kind == c.After.Kind {
		if err := w.setAside(o, c); err != nil {
			return err
		}
	}
	if parent, err := o.state(path.Dir(c.Name)); err != nil || parent.Kind != folder || o.exists(c.Name) {
		return errRaced
	}
	if c.After.Kind != folder {
		return o.Rename(w.after(c), c.Name)
	}
	return o.makeFolder(c.Name)
}

// makeFolder makes a folder like the one that holds it.
func (o original) makeFolder(name string) error {
	like, err := o.model(name)
	if err != nil {
		return err
	}
	if err := o.Mkdir(name, like.Mode().Perm()); err != nil {
		return err
	}
	adoptOwner(o.Root, name, like)
	return nil
}

// undo takes back whatever part of run took place, which it reads from the
// disk. It replaces nothing that the user has written since.
func (w swap) undo(changes []change) error {
	var failed []string
	for _, c := range reversed(changes) {
		o := w.originals[c.Folder]
		if now, _ := o.state(c.Name); c.After.Kind != absent && now == c.After && w.placed(o, c) {
			_ = o.Remove(c.Name) // If it stays, restoring what it replaced fails.
		}
	}
	for _, c := range changes {
		if err := w.restore(w.originals[c.Folder], c); err != nil {
			failed = append(failed, c.Name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("The earlier versions of %s could not be put back. They are in %s/before, in the user's folder. Tell the user.", listed(failed), w.staging)
	}
	return w.clean()
}

func (w swap) placed(o original, c change) bool {
	if c.After.Kind == folder {
		return true // Only an empty folder can be removed.
	}
	replaced := c.Before.Kind == file || c.Before.Kind == link
	return !o.exists(w.after(c)) && o.exists(path.Dir(w.after(c))) && (!replaced || o.exists(w.before(c)))
}

func (w swap) restore(o original, c change) error {
	switch {
	case c.Before.Kind == folder && !o.exists(c.Name):
		return o.makeFolder(c.Name)
	case c.Before.Kind == folder || c.Before.Kind == absent || !o.exists(w.before(c)):
		return nil
	case o.exists(c.Name):
		return fs.ErrExist
	}
	return o.Rename(w.before(c), c.Name)
}

func (w swap) clean() (err error) {
	for _, o := range w.originals {
		if o.exists(w.staging) {
			err = errors.Join(err, o.RemoveAll(w.staging))
		}
	}
	return err
}
