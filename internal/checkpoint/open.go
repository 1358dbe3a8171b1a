package checkpoint

import (
	"errors"
	"io"
	"io/fs"

	"halley/internal/config"
	"halley/internal/store"
)

// OpenFile reads one file of a checkpoint, by its path in the workspace. Whatever
// is not a regular file there is fs.ErrNotExist.
func OpenFile(cfg *config.Config, task, name, path string) (content io.ReadCloser, size int64, err error) {
	missing := &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	if name == "" {
		return nil, 0, missing
	}
	blobs := store.Blobs(cfg.Task(task).Blobs)
	manifest, err := openManifest(blobs, name)
	if err != nil {
		return nil, 0, err
	}
	defer manifest.file.Close()
	for {
		r, err := manifest.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, 0, missing
		case err != nil:
			return nil, 0, err
		case string(r.Name) == path && r.Mode.IsRegular():
			content, err := r.open(blobs)
			return content, r.Size, err
		}
	}
}

func (c content) open(blobs store.Blobs) (io.ReadCloser, error) {
	if c.Size == 0 {
		return io.NopCloser(io.MultiReader()), nil
	}
	blob, err := blobs.Open(c.Blob)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(blob, c.Offset, c.Size), blob}, nil
}
