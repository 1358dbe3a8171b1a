//go:build !linux

package checkpoint

import "io/fs"

// changeStamp can be the time of modification where no command runs that could set it.
func changeStamp(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }
