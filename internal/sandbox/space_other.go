//go:build !linux

package sandbox

import (
	"io/fs"

	"halley/internal/config"
)

func spaceOf(info fs.FileInfo) config.Size { return config.Size(info.Size()) }
