package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// ErrOutOfPlace says that entries are not in the order of a walk.
var ErrOutOfPlace = errors.New("it does not follow its folder")

// Entry describes a folder, a file or a link, as a copy keeps it.
type Entry struct {
	// Name is relative, with forward slashes.
	Name string
	// Mode has the type and the permissions.
	Mode     fs.FileMode
	Modified time.Time
	// Target is where a link points. It is kept as text and never followed.
	Target string
}

// Filler rebuilds a tree from its entries, given in the order of a walk. No
// entry leads out of the tree or replaces a file.
type Filler struct {
	root *os.Root
	// forCommands says which entries belong to the user that commands run as.
	forCommands func(name string) bool
	// unfinished are the folders being filled. They get their permissions last,
	// since those may forbid writing.
	unfinished []Entry
}

// Filler returns a Filler of the workspace.
func (w *Workspace) Filler() *Filler {
	return &Filler{root: w.root, forCommands: func(string) bool { return true }}
}

// NewFiller returns a Filler of any folder. forCommands says which entries the
// user that commands run as must own.
func NewFiller(root *os.Root, forCommands func(name string) bool) *Filler {
	return &Filler{root: root, forCommands: forCommands}
}

// Add makes one entry. Only a file reads content.
func (f *Filler) Add(entry Entry, content io.Reader) error {
	err := f.finishOutside(entry.Name)
	switch {
	case err != nil:
	case path.Dir(entry.Name) != f.current():
		// Its path could lead through a link.
		err = &fs.PathError{Op: "add", Path: entry.Name, Err: ErrOutOfPlace}
	case entry.Mode.IsDir():
		err = f.addFolder(entry)
	case entry.Mode.IsRegular():
		err = f.addFile(entry, content)
	default:
		err = f.root.Symlink(entry.Target, entry.Name)
	}
	if err != nil || !f.forCommands(entry.Name) {
		return err
	}
	return handOver(f.root, entry.Name)
}

func (f *Filler) current() string {
	if len(f.unfinished) == 0 {
		return "."
	}
	return f.unfinished[len(f.unfinished)-1].Name
}

func (f *Filler) addFolder(entry Entry) error {
	err := f.root.Mkdir(entry.Name, 0o700)
	if errors.Is(err, fs.ErrExist) {
		if info, statErr := f.root.Lstat(entry.Name); statErr == nil && info.IsDir() {
			err = nil
		}
	}
	if err == nil {
		f.unfinished = append(f.unfinished, entry)
	}
	return err
}

func (f *Filler) addFile(entry Entry, content io.Reader) error {
	file, err := f.root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(entry.Mode.Perm()), file.Close()); err != nil {
		return err
	}
	return f.root.Chtimes(entry.Name, entry.Modified, entry.Modified)
}

// Finish follows the last entry.
func (f *Filler) Finish() error { return f.finishOutside(".") }

func (f *Filler) finishOutside(name string) error {
	parent := path.Dir(name) + "/"
	for len(f.unfinished) > 0 {
		folder := f.unfinished[len(f.unfinished)-1]
		if strings.HasPrefix(parent, folder.Name+"/") {
			break
		}
		f.unfinished = f.unfinished[:len(f.unfinished)-1]
		err := f.root.Chtimes(folder.Name, folder.Modified, folder.Modified)
		if err := errors.Join(err, f.root.Chmod(folder.Name, folder.Mode.Perm())); err != nil {
			return err
		}
	}
	return nil
}
