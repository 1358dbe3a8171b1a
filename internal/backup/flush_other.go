//go:build !linux

package backup

import (
	"io/fs"
	"path/filepath"
)

// flush puts all that is below a folder on disk.
func flush(folder string) error {
	return filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() != fs.ModeSymlink {
			syncPath(name)
		}
		return nil
	})
}
