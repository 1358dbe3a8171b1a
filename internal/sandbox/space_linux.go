package sandbox

import (
	"io/fs"
	"syscall"

	"halley/internal/config"
)

// spaceOf is the space that a file takes, shared among its hard links.
func spaceOf(info fs.FileInfo) config.Size {
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() {
		return config.Size(stat.Blocks * 512)
	}
	return config.Size(stat.Blocks*512) / config.Size(max(stat.Nlink, 1))
}
