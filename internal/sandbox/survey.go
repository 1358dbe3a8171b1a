package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

// OpenFolder opens a folder that exists, to be read with the care that a
// workspace needs.
func OpenFolder(folder string) (*Workspace, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	return &Workspace{root: root}, nil
}

// Survey calls visit for every folder, file and link, a folder before what it
// holds, and names in order within it. It passes over pipes, sockets and what
// vanishes meanwhile, and gives unreadable the folders that it cannot enter.
// visit may return fs.SkipDir for a folder.
func (w *Workspace) Survey(visit func(Entry, fs.FileInfo) error, unreadable func(name string)) error {
	children, err := w.ReadDir(".")
	if err != nil {
		return err
	}
	return w.survey(".", children, visit, unreadable)
}

func (w *Workspace) survey(folder string, children []fs.DirEntry, visit func(Entry, fs.FileInfo) error, unreadable func(string)) error {
	for _, child := range children {
		entry, info, ok := w.describe(path.Join(folder, child.Name()), child)
		if !ok {
			continue
		}
		err := visit(entry, info)
		if err == nil && info.IsDir() {
			below, readErr := w.ReadDir(entry.Name)
			if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) || strings.Count(entry.Name, "/") >= maxDepth {
				unreadable(entry.Name)
				continue
			}
			err = w.survey(entry.Name, below, visit, unreadable)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func (w *Workspace) describe(name string, child fs.DirEntry) (Entry, fs.FileInfo, bool) {
	info, err := child.Info()
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return Entry{}, nil, false
	}
	entry := Entry{Name: name, Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Modified: info.ModTime()}
	if info.Mode().Type() == fs.ModeSymlink {
		entry.Target, err = w.root.Readlink(name)
	}
	return entry, info, err == nil
}

// RemoveFolder deletes a folder, if it is there, though folders in it are locked.
func RemoveFolder(folder string) error {
	if os.RemoveAll(folder) == nil {
		return nil
	}
	if root, err := os.OpenRoot(folder); err == nil {
		unlockFolders(root, ".")
		root.Close()
	}
	return os.RemoveAll(folder)
}
