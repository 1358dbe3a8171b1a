package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// Load finds Halley's folders, reads config.toml if there is one, and fills in
// the defaults. It creates nothing, and every error is an *Error.
func Load(getenv func(string) string) (*Config, error) {
	c := &Config{Getenv: getenv}
	if err := c.findHomes(runtime.GOOS); err != nil {
		return nil, err
	}
	if err := c.read(); err != nil {
		return nil, err
	}
	if err := c.decode(); err != nil {
		return nil, err
	}
	if path := c.expandTilde(c.Network.CAFile); path == "" || filepath.IsAbs(path) {
		c.Network.CAFile = path
	} else {
		c.Network.CAFile = filepath.Join(c.Home, path)
	}
	if err := cmp.Or(c.CheckModels(), c.checkNetwork(), c.checkRuntime(), c.checkNotify(), c.checkStorage()); err != nil {
		return nil, err
	}
	c.Network.Mode = cmp.Or(c.Network.Mode, "open")
	c.Sandbox.Backend = cmp.Or(c.Sandbox.Backend, "bubblewrap")
	c.Budget.Task = c.Budget.TaskUSD()
	return c, nil
}

// File is the path of config.toml, whether or not it exists.
func (c *Config) File() string { return filepath.Join(c.Home, "config.toml") }

// Fingerprint changes when the file's content or one of the folders does.
func (c *Config) Fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %s", c.Home, c.Cache, c.source)))
}

func (c *Config) read() error {
	file, err := os.Open(c.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		defer file.Close()
		text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
		c.source, err = io.ReadAll(io.LimitReader(text, maxFileBytes+1))
	}
	if err != nil {
		return &Error{Message: fmt.Sprintf("Cannot read the settings: %v. Make config.toml a file that you may read, or remove it.", err)}
	}
	if len(c.source) > maxFileBytes {
		return c.ErrorAt(nil, "the file is over 1 MB, which is too large for settings. Check that it is the right file.")
	}
	return nil
}
