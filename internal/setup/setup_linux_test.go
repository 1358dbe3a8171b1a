package setup

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/sandbox"
)

func TestMain(m *testing.M) {
	if sandbox.IsGuest(os.Args) {
		os.Exit(sandbox.GuestMain())
	}
	m.Run()
}

func settings(t *testing.T, env map[string]string) *config.Config {
	t.Helper()
	env["HALLEY_HOME"], env["XDG_CACHE_HOME"], env["HALLEY_LOCAL_SERVERS"] = t.TempDir(), t.TempDir(), "off"
	cfg, err := config.Load(func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func findings(t *testing.T, cfg *config.Config, resolverFault error) map[string]Finding {
	named := map[string]Finding{}
	for _, finding := range diagnose(t.Context(), cfg, func(context.Context, *config.Config) error { return resolverFault }) {
		named[finding.Name] = finding
	}
	return named
}

func want(t *testing.T, finding Finding, ok bool, text string) {
	t.Helper()
	if finding.OK != ok || !strings.Contains(finding.Detail+" "+finding.Mend, text) {
		t.Errorf("got %+v, want OK=%t and %q", finding, ok, text)
	}
}

func TestDoctorOnAFreshMachine(t *testing.T) {
	found := findings(t, settings(t, map[string]string{}), nil)
	want(t, found["network"], true, "No VPN")
	want(t, found["settings"], true, "defaults")
	want(t, found["models"], false, "halley setup model")
	want(t, found["sandbox"], true, "bubblewrap")
	want(t, found["toolbox"], false, "halley setup toolbox")
	want(t, found["store"], true, "SQLite")
}

func TestDoctorNamesAKeyButNeverShowsIt(t *testing.T) {
	finding := checkModels(t.Context(), settings(t, map[string]string{"ANTHROPIC_API_KEY": "sk-secret"}))
	want(t, finding, true, "anthropic/")
	want(t, finding, true, "ANTHROPIC_API_KEY")
	if strings.Contains(finding.Detail, "sk-secret") {
		t.Errorf("shows the key: %s", finding.Detail)
	}
}

func TestDoctorFindsWhatIsBroken(t *testing.T) {
	cfg := settings(t, map[string]string{"HALLEY_LOCAL_MODEL": "smolm3-3b"})
	t.Setenv("PATH", t.TempDir())
	cfg.Home = filepath.Join(os.DevNull, "home")
	found := findings(t, cfg, errors.New("Add the range to network.allow_private."))
	want(t, found["network"], false, "network.allow_private")
	want(t, found["settings"], false, "smollm3-3b")
	want(t, found["sandbox"], false, "halley setup sandbox")
	want(t, found["store"], false, "HALLEY_HOME")
	want(t, judgeDisk("/home", 1_000_000), false, "1.0 MB")
	want(t, judgeDisk("/home", 9_000_000_000), true, "9.0 GB")
}

func TestEveryOfferNamesASize(t *testing.T) {
	cfg := settings(t, map[string]string{"HALLEY_LOCAL_MODEL": "smollm3-3b"})
	t.Setenv("PATH", t.TempDir())
	for _, name := range Parts() {
		if offer, missing := Missing(t.Context(), cfg, name); !missing || !strings.Contains(offer, " MB") {
			t.Errorf("%s offers %q", name, offer)
		}
	}
	if bad, ok := errors.AsType[*config.Error](Install(t.Context(), cfg, "modal", io.Discard)); !ok || !strings.Contains(bad.Message, "model") {
		t.Errorf("a misspelt part gave %v", bad)
	}
}

func TestAptIsRunOrTheUserIsToldWhatToRun(t *testing.T) {
	const (
		works   = `echo "apt-get $DEBIAN_FRONTEND $*" >> "${0%/*}/log"`
		sudo    = `echo "sudo $1" >> "${0%/*}/log"; [ "$1" = -n ] && shift; exec "$@"`
		install = "noninteractive -q -o DPkg::Lock::Timeout=120 install --yes --no-install-recommends git ffmpeg"
	)
	for name, test := range map[string]struct {
		apt      apt
		programs map[string]string
		ran      string
		says     string
	}{
		"root":          {apt{root: true}, map[string]string{"apt-get": works}, install, ""},
		"broken source": {apt{root: true}, map[string]string{"apt-get": works + `; [ "$4" != update ]`}, install, ""},
		"at a terminal": {apt{attended: true}, map[string]string{"apt-get": works, "sudo": sudo}, "sudo /usr/bin/env\napt-get " + install, ""},
		"unattended":    {apt{}, map[string]string{"apt-get": works, "sudo": sudo}, "sudo -n\napt-get " + install, ""},
		"password needed": {apt{}, map[string]string{"apt-get": works, "sudo": "echo 'a password is required'; exit 1"},
			"", "(a password is required). Run it yourself: sudo apt-get install git ffmpeg"},
		"no sudo": {apt{}, map[string]string{"apt-get": works}, "", "As root, run: apt-get install git ffmpeg"},
		"no apt":  {apt{root: true}, nil, "", "what Debian calls: git ffmpeg"},
	} {
		t.Run(name, func(t *testing.T) {
			test.apt.path, test.apt.progress = t.TempDir(), io.Discard
			for program, script := range test.programs {
				if err := os.WriteFile(filepath.Join(test.apt.path, program), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			err := test.apt.install(t.Context(), "git", "ffmpeg")
			if (err == nil) != (test.says == "") || (err != nil && !strings.Contains(err.Error(), test.says)) {
				t.Errorf("got %v, want %q", err, test.says)
			}
			if log, _ := os.ReadFile(filepath.Join(test.apt.path, "log")); !strings.Contains(string(log), test.ran) {
				t.Errorf("ran:\n%s", log)
			}
		})
	}
}
