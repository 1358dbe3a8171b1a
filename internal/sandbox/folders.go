package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"halley/internal/config"
)

// WorkspacePath is where commands see the workspace.
const WorkspacePath = "/workspace"

// Where commands see the rest of what Halley gives them.
const (
	homePath    = "/home/task"
	tempPath    = "/tmp"
	toolboxPath = "/opt/toolbox"
)

// mount shows a file or folder of the host to commands.
type mount struct {
	from, to string
	writable bool
}

// taskMounts makes the folders that a task's commands may write in. /tmp is one
// of them, so that it takes no memory and outlasts a sandbox that goes idle.
func taskMounts(cfg *config.Config, task string) ([]mount, error) {
	workspace, err := OpenWorkspace(cfg, task)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	folders := cfg.Task(task)
	temp := filepath.Join(folders.Root, "tmp")
	if err := makeShared(folders.Root, folders.Home, temp); err != nil {
		return nil, fmt.Errorf("make the task's folders: %w", err)
	}
	mounts := []mount{{folders.Workspace, WorkspacePath, true}, {folders.Home, homePath, true}, {temp, tempPath, true}}
	for _, m := range mounts {
		// A command may have locked a folder, and would lock out all later ones.
		if err := os.Chmod(m.from, 0o755); err != nil {
			return nil, err
		}
	}
	return mounts, nil
}

// within reports whether name is folder or lies below it.
func within(name, folder string) bool {
	rest, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(rest)
}

func foldersOf(cfg *config.Config, task string) (config.TaskFolders, error) {
	if !filepath.IsLocal(task) || filepath.Base(task) != task || task == "." {
		return config.TaskFolders{}, fmt.Errorf("%q is not a task id", task)
	}
	return cfg.Task(task), nil
}

// makeShared makes folders directly below a task's root for commands to write
// in. The root itself stays private to Halley.
func makeShared(taskRoot string, folders ...string) error {
	if err := os.MkdirAll(taskRoot, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(taskRoot)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, folder := range folders {
		if err := makeFolder(root, filepath.Base(folder)); err != nil {
			return err
		}
	}
	return nil
}

// makeFolder makes a folder and its parents, unless something has that name.
func makeFolder(root *os.Root, name string) error {
	err := root.Mkdir(name, 0o755)
	if parent := path.Dir(name); errors.Is(err, fs.ErrNotExist) && parent != name {
		if err := makeFolder(root, parent); err != nil {
			return err
		}
		err = root.Mkdir(name, 0o755)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return handOverPath(root, name)
}

// RemoveTask deletes all of a task's files. Kill its commands first.
func RemoveTask(cfg *config.Config, task string) error {
	folders, err := foldersOf(cfg, task)
	if err != nil {
		return err
	}
	if os.RemoveAll(folders.Root) == nil {
		return nil
	}
	// Some programs, such as Go, leave folders that even their owner may not write.
	root, err := os.OpenRoot(folders.Root)
	if err != nil {
		return err
	}
	unlockFolders(root, ".")
	root.Close()
	return os.RemoveAll(folders.Root)
}

// unlockFolders ignores errors: the removal that follows reports what is left.
func unlockFolders(root *os.Root, name string) {
	_ = root.Chmod(name, 0o700)
	entries, _ := readFolder(root, name)
	for _, entry := range entries {
		if entry.IsDir() {
			unlockFolders(root, path.Join(name, entry.Name()))
		}
	}
}
