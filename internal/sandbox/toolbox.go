package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"halley/internal/config"
)

// systemFolders hold the host's programs and libraries, which commands see.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}

// recipe is the list of what commands can count on.
type recipe struct {
	// Layout goes up when the same list is to be built in another way.
	Layout int
	// Libraries are for Python. They have ranges, since no one release of them
	// serves every Python that a machine may have.
	Libraries []library
	Programs  []program
}

type library struct{ Module, Requirement string }

type program struct {
	Name string
	// Package is its name in Debian and Ubuntu.
	Package string
	// Locate are arguments that make it print its real path, since what is on
	// PATH may be a version manager's script. It fails if the program is unfit.
	Locate []string
}

var python = program{"python3", "python3-venv", []string{"-I", "-c",
	"import ensurepip, sys, venv; assert sys.version_info >= (3, 9); print(getattr(sys, '_base_executable', sys.executable))"}}

var toolbox = recipe{
	Layout: 1,
	Libraries: []library{
		{"numpy", "numpy>=2,<3"},
		{"pandas", "pandas>=2.2,<4"},
		{"matplotlib.pyplot", "matplotlib>=3.9,<4"},
		{"PIL", "pillow>=11"},
		// pandas needs these for Excel files and for to_markdown.
		{"openpyxl", "openpyxl>=3.1,<4"},
		{"tabulate", "tabulate>=0.9,<1"},
	},
	Programs: []program{
		{"node", "nodejs", []string{"-p", "process.execPath"}},
		{"ffmpeg", "ffmpeg", nil},
		{"ffprobe", "ffmpeg", nil},
		{"sqlite3", "sqlite3", nil},
		{"git", "git", nil},
	},
}

// folder is named after the recipe, so a change to it makes a new toolbox and
// leaves the old one to sandboxes that still use it.
func (r recipe) folder(cfg *config.Config) string {
	version := sha256.Sum256(fmt.Append(nil, r, python))
	return filepath.Join(cfg.Cache, "toolbox", fmt.Sprintf("%x", version[:6]))
}

const manifestName = "toolbox.json"

// manifest says what a built toolbox depends on.
type manifest struct {
	// Python is the interpreter that the libraries were installed for.
	Python string `json:"python"`
	// Mounts are the files and folders of programs that live outside /usr.
	Mounts []string `json:"mounts"`
}

// mounts is empty unless the toolbox is built and all that it depends on is still there.
func (r recipe) mounts(cfg *config.Config) []mount {
	if cfg.Cache == "" {
		return nil
	}
	return toolboxMounts(r.folder(cfg))
}

func toolboxMounts(folder string) []mount {
	var built manifest
	text, err := os.ReadFile(filepath.Join(folder, manifestName))
	if err != nil || json.Unmarshal(text, &built) != nil || !exists(built.Python) {
		return nil
	}
	mounts := []mount{{from: folder, to: toolboxPath}}
	for _, name := range built.Mounts {
		if !exists(name) {
			return nil
		}
		mounts = append(mounts, mount{from: name, to: name})
	}
	return mounts
}

func installedToolbox(cfg *config.Config) []mount { return toolbox.mounts(cfg) }

// ToolboxInstalled reports whether this version's toolbox is built. Without it,
// commands have only what is in the host's /usr.
func ToolboxInstalled(cfg *config.Config) bool { return len(installedToolbox(cfg)) > 0 }

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
