package transfer

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"halley/internal/api"
)

const outputsFolder = "outputs"

// Workspaces gives the files of tasks.
type Workspaces interface {
	Files(ctx context.Context, id, folder string) ([]api.File, error)
	Download(ctx context.Context, id, path string) (io.ReadCloser, error)
}

// Copied is how one output fared.
type Copied struct {
	// Path is where it is, or should be, on the user's disk.
	Path string
	// Earlier is where a different file that had this name is now.
	Earlier string
	Err     error
}

// PrepareFolder makes sure that outputs can be written to folder, so that a
// wrong one is known before any money is spent.
func PrepareFolder(folder string) error {
	err := os.MkdirAll(folder, 0o777)
	if err == nil {
		var trial *os.File
		if trial, err = os.CreateTemp(folder, ".halley-*"); err == nil {
			err = errors.Join(trial.Close(), os.Remove(trial.Name()))
		}
	}
	if err != nil {
		return refuse("Cannot write to the folder %s: %v. Give another with --out.", folder, cause(err))
	}
	return nil
}

// CopyOutputs copies a task's outputs into folder. It writes nothing outside
// the folder, and destroys no file: a different one that is in the way is
// renamed. One output that fails does not stop the others.
func CopyOutputs(ctx context.Context, from Workspaces, id, folder string) ([]Copied, error) {
	files, err := from.Files(ctx, id, outputsFolder)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	// These are judged first, since an output may itself be a new repository.
	copies := make([]Copied, len(files))
	for i, file := range files {
		name := strings.TrimPrefix(file.Path, outputsFolder+"/")
		copies[i] = Copied{Path: filepath.Join(folder, name), Err: checkRepository(root, name)}
	}
	for i, file := range files {
		if copies[i].Err != nil {
			continue
		}
		open := func() (io.ReadCloser, error) { return from.Download(ctx, id, file.Path) }
		earlier, err := place(root, strings.TrimPrefix(file.Path, outputsFolder+"/"), open)
		if earlier != "" {
			copies[i].Earlier = filepath.Join(folder, earlier)
		}
		copies[i].Err = cause(err)
		if ctx.Err() != nil {
			return copies[:i+1], ctx.Err()
		}
	}
	return copies, nil
}

// checkRepository keeps outputs out of a .git that the user has, where a changed
// setting would have git run a program of the model's choice.
func checkRepository(root *os.Root, name string) error {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if !strings.EqualFold(path.Base(name), ".git") {
			continue
		}
		if _, err := root.Lstat(name); err == nil {
			return errors.New("it would change a git repository that is already there")
		}
	}
	return nil
}

// place writes a file whole or not at all, and returns the new name of a file
// that had to make way.
func place(root *os.Root, name string, open func() (io.ReadCloser, error)) (earlier string, err error) {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return "", err
	}
	staged := path.Join(path.Dir(name), ".halley-"+rand.Text())
	defer func() { _ = root.Remove(staged) }() // It is gone already if it was put in place.
	sum, err := stage(root, staged, open)
	if err != nil {
		return "", err
	}
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", root.Rename(staged, name)
	case err != nil:
		return "", err
	case info.IsDir():
		return "", errors.New("a folder has that name")
	case info.Mode().IsRegular() && holds(root, name, sum):
		return "", nil
	}
	if earlier, err = moveAside(root, name); err != nil {
		return "", err
	}
	return earlier, root.Rename(staged, name)
}

// stage writes a new file and returns its checksum.
func stage(root *os.Root, name string, open func() (io.ReadCloser, error)) ([]byte, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, hash), content); err != nil {
		file.Close()
		return nil, err
	}
	return hash.Sum(nil), file.Close()
}

func holds(root *os.Root, name string, sum []byte) bool {
	file, err := root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && bytes.Equal(hash.Sum(nil), sum)
}

// moveAside renames report.md to the first of report.old-1.md, report.old-2.md…
// that is free. The extension stays, so the file still opens.
func moveAside(root *os.Root, name string) (string, error) {
	extension := path.Ext(name)
	if extension == path.Base(name) {
		extension = ""
	}
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.old-%d%s", strings.TrimSuffix(name, extension), n, extension)
		if _, err := root.Lstat(aside); errors.Is(err, fs.ErrNotExist) {
			return aside, root.Rename(name, aside)
		} else if err != nil {
			return "", err
		}
	}
}
