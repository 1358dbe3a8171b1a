package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Save writes the archive that fetch gives to a file that only its user may read.
// The file appears once it is known to be whole, and replaces only another backup.
func Save(ctx context.Context, file string, fetch func() (io.ReadCloser, error)) (Summary, error) {
	if err := checkPlace(ctx, file); err != nil {
		return Summary{}, err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".halley-backup-")
	if err != nil {
		return Summary{}, refusal("Cannot write in %s: %v.", filepath.Dir(file), errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	archive, err := fetch()
	if err != nil {
		return Summary{}, err
	}
	defer archive.Close()
	_, err = io.Copy(draft, archive)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the server broke off, and its log says why")
	}
	if err := cmp.Or(ctx.Err(), err, draft.Sync()); err != nil {
		return Summary{}, fmt.Errorf("%s was not written: %w.", file, err)
	}
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return Summary{}, err
	}
	summary, err := check(ctx, draft)
	if err := cmp.Or(err, draft.Close()); err != nil {
		return Summary{}, fmt.Errorf("%s was not written. %s", file, err.Error())
	}
	if err := os.Rename(draft.Name(), file); err != nil {
		return Summary{}, err
	}
	syncPath(filepath.Dir(file))
	return summary, nil
}

func checkPlace(ctx context.Context, file string) error {
	info, err := os.Lstat(file)
	switch {
	case file == "" || file == "-" || os.IsPathSeparator(file[len(file)-1]) || err == nil && !info.Mode().IsRegular():
		return refusal("%q cannot hold a backup. Name a file, such as halley.tar.gz.", file)
	case errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0:
		return nil
	}
	existing, err := os.Open(file)
	if err == nil {
		defer existing.Close()
		_, err = newReader(ctx, existing)
	}
	if err != nil {
		return refusal("%s exists, and is not a backup that this Halley can read. Remove it, or name another file.", file)
	}
	return nil
}

// syncPath ignores errors, since some systems cannot sync a folder.
func syncPath(name string) {
	if file, err := os.Open(name); err == nil {
		_ = file.Sync()
		_ = file.Close()
	}
}
