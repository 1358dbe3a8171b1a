package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// unprivilegedID is the uid and gid that commands have on the host when Halley
// runs as root. Unlike nobody's, no daemon shares it: it lies between the ranges
// that adduser and systemd hand out.
const unprivilegedID = 60757

func runsAsRoot() bool { return os.Geteuid() == 0 }

// handOver gives a file that the host made to the user that commands run as.
func handOver(root *os.Root, name string) error {
	if !runsAsRoot() {
		return nil
	}
	err := root.Lchown(name, unprivilegedID, unprivilegedID)
	// In some containers root has no other user to give files to. No command
	// runs there either, and the file tools must still work.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// handOverPath hands over name and the folders above it, new or not: Halley may
// have been killed between making one and handing it over.
func handOverPath(root *os.Root, name string) error {
	for end := 1; end < len(name); end++ {
		if name[end] != '/' {
			continue
		}
		if err := handOver(root, name[:end]); err != nil {
			return err
		}
	}
	return handOver(root, name)
}
