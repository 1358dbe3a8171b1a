package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFoldersFollowTheSystemsHabits(t *testing.T) {
	root := t.TempDir()
	for _, c := range []struct{ system, variables, home, cache string }{
		{"linux", "HOME=@/me", "me/.local/share/halley", "me/.cache/halley"},
		{"linux", "HOME=@/me XDG_DATA_HOME=@/data XDG_CACHE_HOME=@/cache", "data/halley", "cache/halley"},
		{"linux", "HOME=@/me XDG_DATA_HOME=relative", "me/.local/share/halley", "me/.cache/halley"},
		{"linux", "HOME=@/me HALLEY_HOME=~/work", "me/work", "me/.cache/halley"},
		{"linux", "HALLEY_HOME=@/state", "state", "state/cache"},
		{"darwin", "HOME=@/me", "me/Library/Application Support/halley", "me/Library/Caches/halley"},
		{"windows", "LOCALAPPDATA=@/apps", "apps/halley", "apps/halley/cache"},
	} {
		variables := strings.Fields(c.variables)
		for i := range variables {
			variables[i] = strings.Replace(variables[i], "@", root, 1)
		}
		got := &Config{Getenv: environment(variables...)}
		if err := got.findHomes(c.system); err != nil || got.Home != filepath.Join(root, c.home) || got.Cache != filepath.Join(root, c.cache) {
			t.Errorf("%+v: got %s, %s and error %v", c, got.Home, got.Cache, err)
		}
	}
}

func TestAnUnusableHomeSaysWhatToSet(t *testing.T) {
	_, err := Load(environment())
	wantError(t, err, "Set HALLEY_HOME")
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = Load(environment("HALLEY_HOME=" + file))
	wantError(t, err, "is a file", "Set HALLEY_HOME")
}
