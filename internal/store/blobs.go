package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Blobs is the folder of one task's large bodies, each named by its hash.
type Blobs string

// Put stores content and returns its name. It is on disk when Put returns, so
// that no event points to a blob that a power cut could lose.
func (b Blobs) Put(content []byte) (string, error) {
	sum := sha256.Sum256(content)
	if name := hex.EncodeToString(sum[:]); b.Has(name) {
		return name, nil
	}
	name, _, err := b.PutFrom(bytes.NewReader(content))
	return name, err
}

// BlobDraft is a blob that is being written.
type BlobDraft struct {
	blobs Blobs
	file  *os.File
	hash  hash.Hash
}

// DraftPrefix begins the file name of a blob that is not finished.
const DraftPrefix = "draft-"

// Draft starts a blob that is too large to hold in memory.
func (b Blobs) Draft() (*BlobDraft, error) {
	if err := os.MkdirAll(string(b), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(b), DraftPrefix)
	if err != nil {
		return nil, err
	}
	return &BlobDraft{blobs: b, file: file, hash: sha256.New()}, nil
}

func (d *BlobDraft) Write(content []byte) (int, error) {
	n, err := d.file.Write(content)
	d.hash.Write(content[:n])
	return n, err
}

// Keep ends the blob and returns its name, as Put does.
func (d *BlobDraft) Keep() (string, error) {
	name := hex.EncodeToString(d.hash.Sum(nil))
	if d.blobs.Has(name) {
		return name, nil
	}
	if err := errors.Join(d.file.Sync(), d.file.Close()); err != nil {
		return "", err
	}
	if err := os.Rename(d.file.Name(), d.blobs.path(name)); err != nil {
		return "", err
	}
	return name, syncFolder(string(d.blobs))
}

// Discard clears away what Keep has not kept.
func (d *BlobDraft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

func (b Blobs) path(name string) string { return filepath.Join(string(b), filepath.Base(name)) }

// Has reports whether there is a blob with that name.
func (b Blobs) Has(name string) bool {
	info, err := os.Stat(b.path(name))
	return err == nil && info.Mode().IsRegular()
}

// Open opens the blob with that name.
func (b Blobs) Open(name string) (*os.File, error) { return os.Open(b.path(name)) }

// Get returns the blob with that name.
func (b Blobs) Get(name string) ([]byte, error) {
	return os.ReadFile(b.path(name))
}

// CopyTo gives another task every blob. Since a blob never changes, the two share
// its file where the disk allows that.
func (b Blobs) CopyTo(other Blobs) error {
	files, err := os.ReadDir(string(b))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, os.MkdirAll(string(other), 0o700)); err != nil {
		return err
	}
	for _, file := range files {
		name := file.Name()
		if strings.HasPrefix(name, DraftPrefix) || os.Link(b.path(name), other.path(name)) == nil {
			continue
		}
		if err := b.copyOne(name, other); err != nil {
			return err
		}
	}
	return syncFolder(string(other))
}

func (b Blobs) copyOne(name string, other Blobs) error {
	blob, err := b.Open(name)
	if err != nil {
		return err
	}
	defer blob.Close()
	_, _, err = other.PutFrom(blob)
	return err
}

// PutFrom is Put for content that is too large to hold in memory.
func (b Blobs) PutFrom(content io.Reader) (name string, size int64, err error) {
	draft, err := b.Draft()
	if err != nil {
		return "", 0, err
	}
	defer draft.Discard()
	if size, err = io.Copy(draft, content); err != nil {
		return "", 0, err
	}
	name, err = draft.Keep()
	return name, size, err
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
