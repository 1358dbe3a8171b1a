package localmodel

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	programName = "llama-server"
	release     = "b10621"
	releasesURL = "https://github.com/ggml-org/llama.cpp/releases/download"
	// condaPackage is at least the oldest version that Halley has been run with.
	condaPackage = "llama.cpp>=9222"
)

// releases are the builds that llama.cpp's makers publish, by platform.
func releases() map[string]remoteFile {
	const prefix = "llama-" + release + "-bin-"
	return map[string]remoteFile{
		"linux/amd64":   {prefix + "ubuntu-x64.tar.gz", 16291771, "91d7b03ddae498a39f28fdb85d84d2b4a0fd3838d10b4f897e0ef8975bb9b583"},
		"linux/arm64":   {prefix + "ubuntu-arm64.tar.gz", 13043001, "95940151be63492f70f659da420b268244cc83a6ee70e310d2600ccdb7ea4deb"},
		"darwin/amd64":  {prefix + "macos-x64.tar.gz", 11034240, "33c44e036e0e223f71a29fc74a0ab3e130ca9eadeb032ecc1c7af25985b8b91b"},
		"darwin/arm64":  {prefix + "macos-arm64.tar.gz", 10954823, "429c8270608600188035e5e92f7d78dffb7900904fe7dd7e6a84f48068cd13cf"},
		"windows/amd64": {prefix + "win-cpu-x64.zip", 18068018, "0e8b65e650e369f70f8307d890508886f171ef4fb00facccddd4a1b7ffdaca51"},
	}
}

func platform() string { return runtime.GOOS + "/" + runtime.GOARCH }

func (m *Manager) programFolder() string { return filepath.Join(m.cfg.Cache, "llama.cpp") }

// program returns the user's own llama-server, or else the one that Halley
// installed, or "".
func (m *Manager) program() string {
	if path := m.lookPath(programName); path != "" {
		return path
	}
	relative, err := os.ReadFile(filepath.Join(m.programFolder(), "program"))
	if err != nil {
		return ""
	}
	path, _ := exec.LookPath(filepath.Join(m.programFolder(), string(relative)))
	return path
}

// lookPath returns the first of the programs that is on the settings' PATH, or "".
func (m *Manager) lookPath(names ...string) string {
	for _, name := range names {
		for _, folder := range filepath.SplitList(m.cfg.Env("PATH")) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(path) {
				return path
			}
		}
	}
	return ""
}

func (m *Manager) conda() string { return m.lookPath("micromamba", "mamba", "conda") }

func (m *Manager) programSize() string {
	const fromConda = "about 1 GB from conda-forge"
	archive, published := m.releases[platform()]
	switch {
	case !published:
		return fromConda
	case m.conda() == "":
		return bytesText(archive.size)
	}
	return bytesText(archive.size) + ", or failing that " + fromConda
}

// installProgram prefers the makers' build, which is small and picks its code
// for the processor at hand. conda-forge's for x86 has no AVX.
func (m *Manager) installProgram(ctx context.Context, downloads downloader) error {
	mirror, err := m.baseURL("HALLEY_LLAMA_RELEASES", releasesURL)
	if err != nil {
		return err
	}
	err = m.installRelease(ctx, downloads, mirror)
	if conda := m.conda(); err != nil && conda != "" && ctx.Err() == nil {
		fmt.Fprintf(downloads.progress, "  Passed over: %v.\n", err)
		err = m.installFromConda(ctx, conda, downloads.progress)
	}
	if err != nil {
		return fmt.Errorf("Cannot install llama-server: %w\n"+
			`Install llama.cpp with your package manager, so that llama-server is on PATH, and run "halley setup model".`, err)
	}
	return nil
}

func (m *Manager) installRelease(ctx context.Context, downloads downloader, mirror string) error {
	file, published := m.releases[platform()]
	if !published {
		return fmt.Errorf("Halley knows no release of llama.cpp for %s", platform())
	}
	fmt.Fprintf(downloads.progress, "Downloading llama.cpp %s (%s).\n", release, bytesText(file.size))
	archive, folder := filepath.Join(m.programFolder(), file.name), filepath.Join(m.programFolder(), release)
	if err := downloads.fetch(ctx, mirror+"/"+release+"/"+file.name, archive, file); err != nil {
		return err
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	// Windows has a tar too, which reads zip files.
	if err := runQuietly(ctx, "tar", "-xf", archive, "-C", folder); err != nil {
		return err
	}
	if err := os.Remove(archive); err != nil {
		return err
	}
	return m.adopt(ctx, folder)
}

func (m *Manager) installFromConda(ctx context.Context, conda string, progress io.Writer) error {
	fmt.Fprintf(progress, "Installing llama.cpp from conda-forge with %s. On x86 this build has no AVX, so replies are slow.\n", filepath.Base(conda))
	folder := filepath.Join(m.programFolder(), "conda")
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	if err := runQuietly(ctx, conda, "create", "--yes", "--quiet", "--prefix", folder, "--override-channels", "--channel", "conda-forge", condaPackage); err != nil {
		return err
	}
	return m.adopt(ctx, folder)
}

// adopt notes where llama-server is in a folder, once it has been seen to run.
func (m *Manager) adopt(ctx context.Context, folder string) error {
	for _, within := range []string{".", "bin", "llama-" + release, "Library/bin"} {
		path, err := exec.LookPath(filepath.Join(folder, within, programName))
		if err != nil {
			continue
		}
		if err := runQuietly(ctx, path, "--version"); err != nil {
			return err
		}
		relative, err := filepath.Rel(m.programFolder(), path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(m.programFolder(), "program"), []byte(relative), 0o644)
	}
	return fmt.Errorf("%s holds no %s", folder, programName)
}
