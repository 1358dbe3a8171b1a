package sandbox

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// ErrOutside says that a path, or a link on it, leads out of the workspace.
var ErrOutside = errors.New("leads out of " + WorkspacePath)

// Resolve turns a path as a command would write it, relative or under
// /workspace, into a relative one without links. The file need not exist.
// Safety does not rest on it: the other methods refuse to leave on their own.
func (w *Workspace) Resolve(name string) (string, error) {
	at, links := WorkspacePath, 0
	if path.IsAbs(name) {
		at = "/"
	}
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, part)
		relative, inside := strings.CutPrefix(next, WorkspacePath+"/")
		if !inside {
			at = next
			continue
		}
		target, err := w.root.Readlink(relative)
		if errors.Is(err, syscall.ENAMETOOLONG) || len(relative) > maxPath {
			return "", &fs.PathError{Op: "open", Path: name, Err: syscall.ENAMETOOLONG}
		}
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "open", Path: name, Err: syscall.ELOOP}
		}
		if rest = target + "/" + rest; path.IsAbs(target) {
			at = "/"
		}
	}
	relative, inside := strings.CutPrefix(at+"/", WorkspacePath+"/")
	if !inside {
		return "", &fs.PathError{Op: "open", Path: name, Err: ErrOutside}
	}
	return path.Clean(relative), nil
}

// maxPath is the longest path that Linux gives a command, in bytes.
const maxPath = 4096
