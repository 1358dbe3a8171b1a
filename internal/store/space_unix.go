//go:build unix

package store

import (
	"syscall"

	"halley/internal/config"
)

// fewFiles is how many more files a disk must have a place for.
const fewFiles = 100

// FreeSpace is how much an ordinary user may still write on a folder's disk. A
// disk that does not say is taken to have room.
func FreeSpace(folder string) config.Size {
	var disk syscall.Statfs_t
	switch err := syscall.Statfs(folder, &disk); {
	case err != nil || disk.Blocks == 0:
		return config.NoLimit
	case disk.Files > 0 && disk.Ffree < fewFiles:
		return 0
	}
	return config.Size(disk.Bavail) * config.Size(disk.Bsize)
}
