package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Blobs is the folder of one task's large bodies, each named by its hash.
type Blobs string

// Put stores content and returns its name. It is on disk when Put returns, so
// that no event points to a blob that a power cut could lose.
func (b Blobs) Put(content []byte) (string, error) {
	hash := sha256.Sum256(content)
	name := hex.EncodeToString(hash[:])
	folder := string(b)
	if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
		return name, nil
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(folder, "draft-")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	if err := os.Rename(draft.Name(), filepath.Join(folder, name)); err != nil {
		return "", err
	}
	return name, syncFolder(folder)
}

// Get returns the blob with that name.
func (b Blobs) Get(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(b), filepath.Base(name)))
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
