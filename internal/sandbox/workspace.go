package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"halley/internal/config"
)

// ErrNotRegular says that a path names a folder, a pipe or a socket.
var ErrNotRegular = errors.New("not a regular file")

// maxLinks is how many links in a row a write follows, as in os.Root.
const maxLinks = 8

// maxDepth bounds a walk, since os.Root opens each folder from the top.
const maxDepth = 100

// Workspace is a task's files as the host reaches them. Commands can put
// anything there, so no path or link leads out of it and no call blocks on a
// pipe. Paths are relative, with forward slashes.
type Workspace struct {
	root *os.Root
}

// OpenWorkspace opens a task's workspace, and makes it with inputs/ and
// outputs/ if need be.
func OpenWorkspace(cfg *config.Config, task string) (*Workspace, error) {
	folders, err := foldersOf(cfg, task)
	if err != nil {
		return nil, err
	}
	if err := makeShared(folders.Root, folders.Workspace); err != nil {
		return nil, fmt.Errorf("make the workspace: %w", err)
	}
	root, err := os.OpenRoot(folders.Workspace)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(folders.Workspace, 0o755) == nil {
		// A command may have locked the folder that it was given.
		root, err = os.OpenRoot(folders.Workspace)
	}
	if err != nil {
		return nil, fmt.Errorf("open the workspace: %w", err)
	}
	if err := errors.Join(makeFolder(root, "inputs"), makeFolder(root, "outputs")); err != nil {
		root.Close()
		return nil, fmt.Errorf("make the workspace: %w", err)
	}
	return &Workspace{root: root}, nil
}

// Close releases the workspace. Files that it opened stay usable.
func (w *Workspace) Close() error { return w.root.Close() }

// WriteFile replaces a file at one stroke, or makes it and its parents. A file
// keeps its permissions. A link that leads out is replaced, not followed.
func (w *Workspace) WriteFile(name string, content io.Reader) (int64, error) {
	name = w.followLinks(name)
	mode := fs.FileMode(0o644)
	if info, err := w.root.Lstat(name); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm()
	} else if err == nil && info.IsDir() {
		return 0, &fs.PathError{Op: "write", Path: name, Err: ErrNotRegular}
	}
	folder, _ := path.Split(name)
	draft := folder + ".halley-" + rand.Text()
	file, err := w.createNew(draft)
	if err != nil {
		return 0, renamed(err, "write", name)
	}
	size, err := io.Copy(file, content)
	if err == nil {
		err = errors.Join(file.Chmod(mode), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = w.root.Rename(draft, name)
	}
	if err != nil {
		_ = w.root.Remove(draft)
		return 0, err
	}
	return size, nil
}

// Create starts an empty file, in place of any other, for content that others
// may read as it grows.
func (w *Workspace) Create(name string) (*os.File, error) {
	if err := w.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return w.createNew(name)
}

func (w *Workspace) createNew(name string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := w.root.OpenFile(name, flags, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		if err := makeFolder(w.root, path.Dir(name)); err != nil {
			return nil, err
		}
		file, err = w.root.OpenFile(name, flags, 0o644)
	}
	if err != nil {
		return nil, err
	}
	if err := handOverPath(w.root, name); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// followLinks returns the file that name links to, if that is in the workspace.
func (w *Workspace) followLinks(name string) string {
	if _, err := w.root.Stat(name); err != nil {
		return name
	}
	for range maxLinks {
		target, err := w.root.Readlink(name)
		if err != nil {
			break
		}
		// Joining would clean the path, which gives ".." the wrong meaning after a link.
		folder, _ := path.Split(name)
		name = folder + target
	}
	return name
}

// renamed makes an error about a draft speak of the file that it was to become.
func renamed(err error, op, name string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: op, Path: name, Err: pathErr.Err}
	}
	return err
}

// Open opens a regular file for reading. Anything else is ErrNotRegular.
func (w *Workspace) Open(name string) (*os.File, error) {
	file, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ENXIO) { // a socket
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrNotRegular}
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: name, Err: ErrNotRegular}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Stat describes a file. It follows links that stay in the workspace.
func (w *Workspace) Stat(name string) (fs.FileInfo, error) { return w.root.Stat(name) }

// ReadDir lists a folder, sorted by name.
func (w *Workspace) ReadDir(dir string) ([]fs.DirEntry, error) { return readFolder(w.root, dir) }

func readFolder(root *os.Root, name string) ([]fs.DirEntry, error) {
	folder, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Walk calls visit for everything below dir, with its path relative to dir. It
// follows no link, and passes over folders below dir that cannot be read or lie
// deeper than maxDepth. visit may return fs.SkipDir for a folder; any other
// error ends the walk.
func (w *Workspace) Walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	entries, err := w.ReadDir(dir)
	if err != nil {
		return err
	}
	return w.walk(dir, "", entries, visit)
}

func (w *Workspace) walk(dir, below string, entries []fs.DirEntry, visit func(string, fs.DirEntry) error) error {
	for _, entry := range entries {
		name := path.Join(below, entry.Name())
		err := visit(name, entry)
		if err == nil && entry.IsDir() && strings.Count(name, "/") < maxDepth {
			children, _ := w.ReadDir(path.Join(dir, name))
			err = w.walk(dir, name, children, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// Files returns the regular files below dir, relative to it and sorted. Links
// are left out, and a folder that does not exist has no files.
func (w *Workspace) Files(dir string) ([]string, error) {
	dir = path.Clean(dir)
	if info, err := w.root.Lstat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	var files []string
	err := w.Walk(dir, func(name string, entry fs.DirEntry) error {
		if entry.Type().IsRegular() {
			files = append(files, name)
		}
		return nil
	})
	slices.Sort(files)
	return files, err
}
