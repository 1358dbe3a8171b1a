package vault

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"halley/internal/config"
)

const maxKeyFile = 4 << 10

// KeyFile is where the key is looked for if no variable gives it.
func KeyFile(cfg *config.Config) string { return filepath.Join(cfg.Home, "vault.key") }

// readKeyFile returns "" if the file is missing or blank.
func readKeyFile(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var text []byte
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxKeyFile))
	}
	if err == nil {
		info, err = file.Stat()
	}
	if err != nil {
		return "", keyFault("The vault's key cannot be read: %v.", err)
	}
	// Windows guards a user's folders with access lists, and reports no mode.
	if mode := info.Mode().Perm(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		return "", keyFault("The vault's key in %s has mode %04o, which lets other users in. Run chmod 600 on it.", path, mode)
	}
	return strings.TrimSpace(string(text)), nil
}

// writeKeyFile returns once the key is on disk, since the database will rely on it.
func writeKeyFile(path, master string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".vault.key-*")
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.WriteString(master + "\n")
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return keyFault("The vault's key cannot be saved: %v.", err)
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Windows syncs no folders.
		folder.Close()
	}
	return nil
}
