package store

import (
	"golang.org/x/sys/windows"

	"halley/internal/config"
)

// FreeSpace is how much this user may still write on a folder's disk. A disk
// that does not say is taken to have room.
func FreeSpace(folder string) config.Size {
	var free uint64
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, nil, nil) != nil {
		return config.NoLimit
	}
	return config.Size(free)
}
