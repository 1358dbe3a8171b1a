//go:build unix

package share

import (
	"io/fs"
	"os"
	"syscall"
)

// adoptOwner gives a file the owner and group of another, as far as Halley's
// user may: a file that it could replace is better replaced than refused.
func adoptOwner(root *os.Root, name string, like fs.FileInfo) {
	if stat, ok := like.Sys().(*syscall.Stat_t); ok && root.Lchown(name, int(stat.Uid), int(stat.Gid)) != nil {
		_ = root.Lchown(name, -1, int(stat.Gid))
	}
}
