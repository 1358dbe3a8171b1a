package sandbox

import (
	"io/fs"
	"strings"

	"halley/internal/config"
)

// CommandsOwn reports whether commands may write a path, which is relative to
// their task's root.
func CommandsOwn(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == "workspace" || top == "home" || top == "tmp"
}

// DiskUse measures the files of a task whose paths, relative to its root, count.
func DiskUse(cfg *config.Config, task string, counts func(name string) bool) (total config.Size) {
	folder, err := OpenFolder(cfg.Task(task).Root)
	if err != nil {
		return 0
	}
	defer folder.Close()
	// A task that is removed meanwhile uses nothing.
	_ = folder.Survey(func(entry Entry, info fs.FileInfo) error {
		if !counts(entry.Name) {
			return fs.SkipDir
		}
		total += spaceOf(info)
		return nil
	}, func(string) {})
	return total
}

// Runs reports whether any of a task's commands has a process.
func (m *Manager) Runs(task string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.boxes[task]
	return b != nil && len(b.processes) > 0
}

// sandboxed returns the tasks that have a sandbox, and so may have written lately.
func (m *Manager) sandboxed() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	tasks := make(map[string]bool, len(m.boxes))
	for task := range m.boxes {
		tasks[task] = true
	}
	return tasks
}
