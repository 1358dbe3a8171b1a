package config

import "path/filepath"

// TaskFolders are where one task keeps its files. They belong to it alone, and
// go when it is removed.
type TaskFolders struct {
	// Root holds the others.
	Root string
	// Workspace is /workspace in the sandbox.
	Workspace string
	// Home is the sandbox's home folder, with the packages that the task installs.
	Home string
	// Blobs holds the large bodies that the log points to.
	Blobs string
}

// Task returns the folders of the task with that id.
func (c *Config) Task(id string) TaskFolders {
	root := filepath.Join(c.Home, "tasks", id)
	return TaskFolders{
		Root:      root,
		Workspace: filepath.Join(root, "workspace"),
		Home:      filepath.Join(root, "home"),
		Blobs:     filepath.Join(root, "blobs"),
	}
}
