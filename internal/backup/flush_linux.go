package backup

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush puts all that is below a folder on disk, far sooner than a sync of each file.
func flush(folder string) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
