package checkpoint

import (
	"io/fs"
	"syscall"
)

// changeStamp is the time of a file's last change, which unlike its time of
// modification no command can set.
func changeStamp(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
