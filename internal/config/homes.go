package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// findHomes sets Home and Cache to absolute paths, by the habits of the system.
func (c *Config) findHomes(system string) error {
	data, cache := c.systemFolders(system)
	if base := c.Env("XDG_DATA_HOME"); filepath.IsAbs(base) {
		data = filepath.Join(base, "halley")
	}
	if base := c.Env("XDG_CACHE_HOME"); filepath.IsAbs(base) {
		cache = filepath.Join(base, "halley")
	}
	home := cmp.Or(c.expandTilde(c.Env("HALLEY_HOME")), data)
	if home == "" {
		return &Error{Message: "Halley cannot find your home folder. Set HALLEY_HOME to a folder where it may keep its state."}
	}
	var err error
	if c.Home, err = filepath.Abs(home); err != nil {
		return &Error{Message: fmt.Sprintf("Cannot locate %q: %v. Set HALLEY_HOME to a full path.", home, err)}
	}
	if info, err := os.Stat(c.Home); err == nil && !info.IsDir() {
		return &Error{Message: fmt.Sprintf("%s is a file. Set HALLEY_HOME to a folder.", c.Home)}
	}
	c.Cache = cache
	if !filepath.IsAbs(cache) {
		c.Cache = filepath.Join(c.Home, "cache")
	}
	return nil
}

func (c *Config) systemFolders(system string) (data, cache string) {
	user, appData := c.userHome(), c.Env("LOCALAPPDATA")
	switch {
	case system == "windows" && appData != "":
		return filepath.Join(appData, "halley"), filepath.Join(appData, "halley", "cache")
	case user == "":
		return "", ""
	case system == "darwin":
		return filepath.Join(user, "Library", "Application Support", "halley"), filepath.Join(user, "Library", "Caches", "halley")
	default:
		return filepath.Join(user, ".local", "share", "halley"), filepath.Join(user, ".cache", "halley")
	}
}

func (c *Config) userHome() string { return cmp.Or(c.Env("HOME"), c.Env("USERPROFILE")) }

// expandTilde does for "~/" what a shell would, since a settings file or a
// service unit has no shell to do it.
func (c *Config) expandTilde(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && c.userHome() != "" {
		return filepath.Join(c.userHome(), rest)
	}
	return path
}
