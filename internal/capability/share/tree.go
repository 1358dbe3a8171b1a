package share

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"halley/internal/sandbox"
)

type kind uint8

// The numbers are stored.
const (
	absent kind = iota
	file
	folder
	link
	special
)

// state is what one path holds. Two states are equal if nothing changed.
type state struct {
	Kind kind
	// Mode, Size and Hash are a file's. Hash also names its blob.
	Mode fs.FileMode
	Size int64
	Hash string
	// Target is a link's.
	Target string
}

// stateOf describes an entry. It reads a file from tree, and passes the bytes
// to use unless that is nil.
func stateOf(tree *sandbox.Workspace, entry sandbox.Entry, use func(io.Reader) error) (state, error) {
	switch {
	case entry.Mode.IsDir():
		return state{Kind: folder}, nil
	case entry.Mode.Type() == fs.ModeSymlink:
		return state{Kind: link, Target: entry.Target}, nil
	case !entry.Mode.IsRegular():
		return state{Kind: special}, nil
	}
	content, err := tree.Open(entry.Name)
	if err != nil {
		return state{}, err
	}
	defer content.Close()
	hash := sha256.New()
	if use == nil {
		_, err = io.Copy(hash, content)
	} else {
		err = use(io.TeeReader(content, hash))
	}
	if err != nil {
		return state{}, err
	}
	size, err := content.Seek(0, io.SeekCurrent)
	return state{Kind: file, Mode: entry.Mode.Perm(), Size: size, Hash: hex.EncodeToString(hash.Sum(nil))}, err
}

// surveyBelow visits what lies below dir, with its path relative to dir. It
// fails where it cannot look, since what it missed would count as deleted.
func surveyBelow(tree *sandbox.Workspace, dir string, visit func(name string, entry sandbox.Entry, size int64) error) error {
	found, locked := false, ""
	err := tree.Survey(func(entry sandbox.Entry, info fs.FileInfo) error {
		if name, below := strings.CutPrefix(entry.Name, dir+"/"); below {
			if isGitName(path.Base(name)) {
				return fs.SkipDir
			}
			return visit(name, entry, info.Size())
		}
		if !strings.HasPrefix(dir+"/", entry.Name+"/") {
			return fs.SkipDir
		}
		found = found || entry.Name == dir && info.IsDir()
		return nil
	}, func(name string) { locked = name })
	switch {
	case err != nil:
		return err
	case locked != "":
		return fmt.Errorf("The folder %q cannot be read, or lies too deep. Mend its permissions, or remove it.", locked)
	case !found:
		return fmt.Errorf("The folder %s/%s is gone. Put it back where it was.", sandbox.WorkspacePath, dir)
	}
	return nil
}

// isGitName reports whether some file system would take a name for ".git".
func isGitName(name string) bool {
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	return name == ".git" || name == "git~1"
}

// parents lists the folders that lead to a path, from the top.
func parents(name string) []string {
	var list []string
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		list = append(list, name)
	}
	slices.Reverse(list)
	return list
}

// ownFolders are Halley's home and cache, which no task may see or change.
type ownFolders []fs.FileInfo

func (s *Service) ownFolders() (own ownFolders) {
	for _, name := range []string{s.cfg.Home, s.cfg.Cache} {
		if info, err := os.Stat(name); err == nil {
			own = append(own, info)
		}
	}
	return own
}

func (own ownFolders) has(info fs.FileInfo) bool {
	return slices.ContainsFunc(own, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
}

// hold reports whether a path without links is one of them or lies in one.
func (own ownFolders) hold(name string) bool {
	if info, err := os.Stat(name); err == nil && own.has(info) {
		return true
	}
	return filepath.Dir(name) != name && own.hold(filepath.Dir(name))
}

// limits bound what one task shares. A copy of it counts down.
type limits struct {
	entries int
	bytes   int64
}

// grown leaves room to work in what was shared at the limit.
func (l limits) grown() limits { return limits{entries: 2 * l.entries, bytes: 2 * l.bytes} }

// take counts one entry, and reports whether it fits.
func (l *limits) take(mode fs.FileMode, size int64) bool {
	l.entries--
	if mode.IsRegular() {
		l.bytes -= size
	}
	return l.entries >= 0 && l.bytes >= 0
}

func (l limits) String() string {
	return fmt.Sprintf("%s files and folders or %s", humanize.Comma(int64(l.entries)), humanize.Bytes(uint64(l.bytes)))
}
