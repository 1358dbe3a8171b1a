package sandbox

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// offerWheel makes pip find one library, named comet, and nothing else.
func offerWheel(t *testing.T) {
	folder := t.TempDir()
	file, err := os.Create(filepath.Join(folder, "comet-1.0-py3-none-any.whl"))
	must(t, err)
	defer file.Close()
	wheel := zip.NewWriter(file)
	for name, content := range map[string]string{
		"comet.py":                             "def main(): print(1757)\n",
		"comet-1.0.dist-info/METADATA":         "Metadata-Version: 2.1\nName: comet\nVersion: 1.0\n",
		"comet-1.0.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"comet-1.0.dist-info/entry_points.txt": "[console_scripts]\ncomet = comet:main\n",
		"comet-1.0.dist-info/RECORD":           "",
	} {
		entry, err := wheel.Create(name)
		must(t, err)
		_, err = io.WriteString(entry, content)
		must(t, err)
	}
	must(t, wheel.Close())
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", folder)
}

func TestToolbox(t *testing.T) {
	offerWheel(t)
	prefix := outsideTemp(t)
	for name, content := range map[string]string{
		"bin/orbit": "#!/bin/sh\n. " + prefix + "/lib/period\n", "lib/period": "echo 76 years\n", "share/diary": "private",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(prefix, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(prefix, name), []byte(content), 0o755))
	}
	t.Setenv("PATH", os.Getenv("PATH")+":"+prefix+"/bin")
	usual := toolbox
	defer func() { toolbox = usual }()
	toolbox = recipe{Libraries: []library{{"comet", "comet"}}, Programs: []program{{"orbit", "orbits", nil}, {"absent", "absentia", nil}}}
	defer syscall.Umask(syscall.Umask(0o077))

	m := newTestManager(t)
	m.cfg.Cache = filepath.Join(m.cfg.Cache, "my cache")
	if missing := MissingPackages(t.Context(), m.cfg); ToolboxInstalled(m.cfg) || !slices.Equal(missing, []string{"absentia"}) {
		t.Errorf("before the install, missing: %v", missing)
	}
	var progress strings.Builder
	must(t, InstallToolbox(t.Context(), m.cfg, &progress))
	if !ToolboxInstalled(m.cfg) || !strings.Contains(progress.String(), "absentia") {
		t.Errorf("after the install: %s", progress.String())
	}
	same(t, run(t, m, "task", "python -c 'import comet; comet.main()'; comet; sh "+toolboxPath+"/bin/orbit; ls "+prefix+"; test ! -w "+toolboxPath),
		"1757\n1757\n76 years\nbin\nlib")

	progress.Reset()
	must(t, InstallToolbox(t.Context(), m.cfg, &progress))
	same(t, progress.String(), "")

	must(t, os.RemoveAll(prefix))
	if ToolboxInstalled(m.cfg) {
		t.Error("a toolbox whose program is gone counts as installed")
	}
}

func TestAFailedInstallLeavesNoToolbox(t *testing.T) {
	cfg := newTestManager(t).cfg
	usual := systemPath
	defer func() { systemPath = usual }()
	systemPath = nil
	t.Setenv("PATH", t.TempDir())
	err := InstallToolbox(t.Context(), cfg, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "python3-venv") || ToolboxInstalled(cfg) {
		t.Errorf("with no Python: %v", err)
	}
}

func TestTheSystemsProgramsRun(t *testing.T) {
	same(t, run(t, newTestManager(t), "task", `set -e
awk 'BEGIN { print "awk" }'
git init -q repo && git -C repo commit -q --allow-empty -m first && git -C repo log --format=%s
python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'`), "awk\nfirst\n[1]")
}
