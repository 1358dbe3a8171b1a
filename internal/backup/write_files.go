package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// commandsOwn reports whether commands may write a path of the home.
func commandsOwn(name string) bool {
	parts := strings.SplitN(name, "/", 3)
	return len(parts) == 3 && parts[0] == tasksFolder && sandbox.CommandsOwn(parts[2])
}

// mayBeLink holds only where Halley never follows a link.
func mayBeLink(name string) bool { return commandsOwn(path.Dir(name)) }

func isDraft(name string) bool {
	isDraft, _ := path.Match(tasksFolder+"/*/blobs/"+store.DraftPrefix+"*", name)
	return isDraft
}

// addTree adds a folder of the home, if it is there.
func (w *writer) addTree(ctx context.Context, top string) error {
	folder, err := sandbox.OpenFolder(filepath.Join(w.Config.Home, top))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := w.tar.WriteHeader(&tar.Header{Name: homeFolder + top + "/", Mode: 0o700, ModTime: w.summary.Created}); err != nil {
		return err
	}
	visit := func(entry sandbox.Entry, _ fs.FileInfo) error {
		name := top + "/" + entry.Name
		header := &tar.Header{Name: homeFolder + name, Mode: int64(entry.Mode.Perm()), ModTime: entry.Modified.Truncate(time.Second)}
		switch {
		case ctx.Err() != nil || isDraft(name):
			return ctx.Err()
		case entry.Mode.IsRegular():
			return w.addFile(folder, entry.Name, name, header)
		case entry.Mode.IsDir():
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case mayBeLink(name):
			header.Typeflag, header.Linkname = tar.TypeSymlink, entry.Target
		default:
			w.summary.note(name, "left out: it is a link outside a workspace")
			return nil
		}
		return w.tar.WriteHeader(header)
	}
	return folder.Survey(visit, func(name string) {
		w.summary.note(top+"/"+name, "left empty: it is locked, or lies too deep")
	})
}

func (w *writer) addFile(folder *sandbox.Workspace, inFolder, name string, header *tar.Header) error {
	file, err := folder.Open(inFolder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil && commandsOwn(name):
		w.summary.note(name, "left out: it cannot be read")
		return nil
	case err != nil:
		return fmt.Errorf("read %s: %w", name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A file with holes can claim any size.
	if commandsOwn(name) && config.Size(info.Size()) > w.Config.Storage.TaskLimit() {
		w.summary.note(name, "left out: it is larger than storage.task_limit")
		return nil
	}
	header.Size = info.Size()
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	copied, err := io.CopyN(w.tar, file, header.Size)
	// The entry must have the size that it began with.
	if _, fillErr := io.CopyN(w.tar, zeros{}, header.Size-copied); fillErr != nil || err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("copy %s: %w", name, errors.Join(err, fillErr))
	}
	if after, err := file.Stat(); err != nil || after.Size() != info.Size() || !after.ModTime().Equal(info.ModTime()) {
		w.summary.note(name, "it changed while it was copied")
	}
	return nil
}

type zeros struct{}

func (zeros) Read(into []byte) (int, error) {
	clear(into)
	return len(into), nil
}
