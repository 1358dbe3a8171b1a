package share

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"halley/internal/event"
	"halley/internal/sandbox"
)

const (
	sharedFolder = "shared"
	// namedAtMost bounds a list of paths in a message.
	namedAtMost = 20
)

// ledger is the record of a task's folders.
type ledger struct {
	// Folders can be written back, and ReadOnly cannot.
	Folders, ReadOnly []shared
	// Denied is the fingerprint of the changes that the user last said no to.
	Denied string
	// AppliedBy is the call that last changed the originals.
	AppliedBy string
}

type shared struct {
	// Path is the original's, without links, and Copy is in the workspace.
	Path, Copy string
	// Base is the originals as the copy last had them.
	Base map[string]state
}

func (s *Service) copyFolders(ctx context.Context, task string, options event.Options) (string, error) {
	folders, err := s.checkFolders(ctx, options.Shares)
	if err != nil {
		return "", err
	}
	workspace, err := sandbox.OpenWorkspace(s.cfg, task)
	if err != nil {
		return "", err
	}
	defer workspace.Close()
	var record ledger
	lines := []string{"The user has shared folders with you. You work on copies:"}
	for i, f := range folders {
		leftOut, err := s.copyFolder(ctx, workspace.Filler(), f)
		if err != nil {
			return "", fmt.Errorf("%s could not be copied: %w", f.Path, err)
		}
		use := "for reading; changes here never reach the user"
		if options.Shares[i].Writable && options.Mode != event.ReadOnly {
			use = "change it in place"
			record.Folders = append(record.Folders, f)
		} else {
			record.ReadOnly = append(record.ReadOnly, f)
		}
		lines = append(lines, fmt.Sprintf("- %s/%s, from %q (%s)", sandbox.WorkspacePath, f.Copy, f.Path, use))
		if len(leftOut) > 0 {
			lines = append(lines, "  Left out, because they could not be read: "+listed(leftOut))
		}
	}
	if len(record.Folders) > 0 {
		lines = append(lines, "When all changes are made, call apply_changes once. It shows them to the user and applies them to the originals. Keep scratch files out of these folders.")
	}
	return strings.Join(lines, "\n"), s.save(task, foldersRecord, record)
}

// checkFolders refuses what cannot be shared before anything is copied.
func (s *Service) checkFolders(ctx context.Context, shares []event.Share) (folders []shared, err error) {
	room := s.limits
	for _, share := range shares {
		place, err := s.locate(share.Path)
		if err != nil {
			return nil, err
		}
		if share.Writable && slices.ContainsFunc(strings.Split(filepath.ToSlash(place), "/"), isGitName) {
			return nil, refuse("%s is part of a .git folder, which Halley never changes. Share it without :rw, or use --repo.", share.Path)
		}
		for _, other := range folders {
			if inside(place, other.Path) || inside(other.Path, place) {
				return nil, refuse("The shared folders %s and %s overlap. Share only one of them.", other.Path, place)
			}
		}
		err = s.surveyOriginal(ctx, place, func(_ *sandbox.Workspace, entry sandbox.Entry, size int64) error {
			if !room.take(entry.Mode, size) {
				return refuse("%s is too large to share: a task takes at most %v. Share a smaller folder.", share.Path, s.limits)
			}
			return nil
		}, func(string) {})
		if errors.Is(err, fs.ErrPermission) {
			return nil, refuse("%s cannot be read. Check its permissions.", share.Path)
		}
		if err != nil {
			return nil, err
		}
		folders = append(folders, shared{Path: place, Copy: freeName(folders, share.Path), Base: map[string]state{}})
	}
	return folders, nil
}

// locate returns a folder that the user named, without links in its path.
func (s *Service) locate(name string) (string, error) {
	if !filepath.IsAbs(name) {
		return "", refuse("%q is not a full path. Name the folder as the server's machine knows it.", name)
	}
	place, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", refuse("There is no folder %s.", name)
	}
	if err != nil {
		return "", refuse("%s cannot be opened: %v.", name, err)
	}
	if info, err := os.Stat(place); err != nil || !info.IsDir() {
		return "", refuse("%s is not a folder. Attach a single file with --file.", name)
	}
	if s.ownFolders().hold(place) {
		return "", refuse("%s is among Halley's own files, which no task may see. Copy what you need to another folder.", name)
	}
	return place, nil
}

func inside(name, dir string) bool {
	rest, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(rest)
}

func freeName(taken []shared, original string) string {
	stem := filepath.Base(filepath.Clean(original))
	if !filepath.IsLocal(stem) {
		stem = "folder"
	}
	stem = path.Join(sharedFolder, strings.ToValidUTF8(stem, "_"))
	name := stem
	for n := 2; slices.ContainsFunc(taken, func(f shared) bool { return f.Copy == name }); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

// surveyOriginal visits what a task may see of a folder. That leaves out .git,
// whose settings can hold credentials.
func (s *Service) surveyOriginal(ctx context.Context, place string, visit func(*sandbox.Workspace, sandbox.Entry, int64) error, unreadable func(string)) error {
	tree, err := sandbox.OpenFolder(place)
	if err != nil {
		return err
	}
	defer tree.Close()
	own := s.ownFolders()
	return tree.Survey(func(entry sandbox.Entry, info fs.FileInfo) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if isGitName(path.Base(entry.Name)) || own.has(info) {
			return fs.SkipDir
		}
		return visit(tree, entry, info.Size())
	}, unreadable)
}

func (s *Service) copyFolder(ctx context.Context, filler *sandbox.Filler, f shared) (leftOut []string, err error) {
	for _, name := range []string{sharedFolder, f.Copy} {
		if err := filler.Add(folderEntry(name), nil); err != nil {
			return nil, err
		}
	}
	leave := func(name string) { leftOut = append(leftOut, name) }
	err = s.surveyOriginal(ctx, f.Path, func(tree *sandbox.Workspace, entry sandbox.Entry, _ int64) error {
		copied, err := copyEntry(tree, entry, filler, path.Join(f.Copy, entry.Name))
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			leave(entry.Name)
			return nil
		}
		f.Base[entry.Name] = copied
		return err
	}, leave)
	return leftOut, errors.Join(err, filler.Finish())
}

// copyEntry returns the state of the very bytes that it copied.
func copyEntry(tree *sandbox.Workspace, entry sandbox.Entry, filler *sandbox.Filler, to string) (state, error) {
	made := entry
	made.Name = to
	if entry.Mode.IsRegular() {
		made.Mode = workable(entry.Mode)
		return stateOf(tree, entry, func(content io.Reader) error { return filler.Add(made, content) })
	}
	if entry.Mode.IsDir() {
		made.Mode |= 0o700
	}
	if err := filler.Add(made, nil); err != nil {
		return state{}, err
	}
	return stateOf(tree, entry, nil)
}

// workable is the mode of a file's copy, which its new owner must be able to use.
func workable(mode fs.FileMode) fs.FileMode { return mode | 0o600 }

func folderEntry(name string) sandbox.Entry {
	return sandbox.Entry{Name: name, Mode: fs.ModeDir | 0o755}
}

func listed(names []string) string {
	shown := make([]string, min(len(names), namedAtMost))
	for i := range shown {
		shown[i] = quoted(names[i])
	}
	if rest := len(names) - len(shown); rest > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(shown, ", ")
}
