package cli

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/cli/screen"
	"halley/internal/setup"
)

func TestSetUpInstallsWhatIsMissing(t *testing.T) {
	b := newBench(t)
	b.missing = map[string]bool{"toolbox": true, "model": true}
	if got := b.halley("setup"); got.stdout != "sandbox: ready\ntoolbox: installed\nmodel: installed\n" || got.status != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSetUpInstallsModelBesideKeyOnlyByName(t *testing.T) {
	b := newBench(t)
	b.missing, b.hasKey = map[string]bool{"model": true}, true
	if got := b.halley("setup"); !strings.Contains(got.stdout, "model: not needed") {
		t.Errorf("got %+v", got)
	}
	if got := b.halley("setup", "model", "--json"); got.stdout != `[{"part":"model","status":"installed"}]`+"\n" {
		t.Errorf("got %+v", got)
	}
}

func TestSetUpGoesOnPastRefusalAndFailure(t *testing.T) {
	b := newBench(t).typing("n", "y", "y")
	b.missing, b.installError = map[string]bool{"sandbox": true, "toolbox": true, "model": true}, errors.New("the disk is full")
	b.expect(b.halley("setup"), 1, "the toolbox is not ready: the disk is full")
	b.expectCalls("install toolbox", "install model")
}

func TestSetUpSaysWhatThisMachineCannotHave(t *testing.T) {
	b := newBench(t)
	b.missing, b.installError = map[string]bool{}, errors.New("this machine cannot isolate")
	b.expect(b.halley("setup", "sandbox"), 1, "cannot isolate")
}

func TestDoctorNamesBadSetting(t *testing.T) {
	b := newBench(t)
	writeFile(t, filepath.Join(b.home, "config.toml"), "\n[netting]\n")
	if got := b.halley("doctor"); got.status != 2 || !strings.HasPrefix(got.stdout, "✗ settings") || !strings.Contains(got.stdout, "line 2") {
		t.Errorf("got %+v", got)
	}
}

func TestFindingsLineUp(t *testing.T) {
	got := findingLines(screen.Output{}, []setup.Finding{
		{Name: "disk", OK: true, Detail: "9 GB free"},
		{Name: "sandbox", Detail: "No bubblewrap.", Mend: "Run halley setup."},
	})
	if want := "✓ disk     9 GB free\n✗ sandbox  No bubblewrap.\n           Run halley setup."; strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
}
