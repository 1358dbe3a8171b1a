//go:build !linux

package store

import (
	"crypto/rand"
	"io"
	"os"
)

// allocate writes what no file system can compress.
func allocate(file *os.File, size int64) error {
	_, err := io.CopyN(file, rand.Reader, size)
	return err
}
