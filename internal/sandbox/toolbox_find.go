package sandbox

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"halley/internal/config"
)

// MissingPackages returns the Debian packages that this machine lacks for the toolbox.
func MissingPackages(ctx context.Context, cfg *config.Config) []string {
	var missing []string
	if !ToolboxInstalled(cfg) && python.find(ctx) == "" {
		missing = append(missing, python.Package)
	}
	for _, p := range toolbox.Programs {
		if !p.inSystem() && p.find(ctx) == "" && !slices.Contains(missing, p.Package) {
			missing = append(missing, p.Package)
		}
	}
	return missing
}

var systemPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}

// inSystem reports whether commands find the program with no help.
func (p program) inSystem() bool {
	return slices.ContainsFunc(systemPath, func(folder string) bool {
		target, err := filepath.EvalSymlinks(filepath.Join(folder, p.Name))
		return err == nil && isSystem(target)
	})
}

// find returns the program's real path, or nothing. The system's copy comes
// before the one on PATH, since it needs no more of the host to be shown.
func (p program) find(ctx context.Context) string {
	for _, folder := range slices.Concat(systemPath, []string{""}) {
		name, err := exec.LookPath(filepath.Join(folder, p.Name))
		if err != nil {
			continue
		}
		if p.Locate != nil {
			printed, err := exec.CommandContext(ctx, name, p.Locate...).Output()
			if err != nil {
				continue
			}
			name = strings.TrimSpace(string(printed))
		}
		if name, err = filepath.EvalSymlinks(name); err == nil && canBeShown(name) {
			return name
		}
	}
	return ""
}

func isSystem(name string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return within(name, folder) })
}

// canBeShown is false for a path at which commands have a folder of their own.
func canBeShown(name string) bool {
	return !slices.ContainsFunc([]string{WorkspacePath, homePath, tempPath, toolboxPath},
		func(folder string) bool { return within(name, folder) })
}

// partsOf returns what must be shown for a program to run: itself and the
// libraries beside its bin folder. The rest of its prefix, which may be a
// user's home, stays hidden.
func partsOf(executable string) []string {
	if isSystem(executable) {
		return nil
	}
	parts := []string{executable}
	if bin := filepath.Dir(executable); filepath.Base(bin) == "bin" {
		for _, name := range []string{"lib", "lib64", "libexec"} {
			if folder := filepath.Join(filepath.Dir(bin), name); exists(folder) {
				parts = append(parts, folder)
			}
		}
	}
	return parts
}
