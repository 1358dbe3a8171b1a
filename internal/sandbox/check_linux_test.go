package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"halley/internal/config"
	"halley/internal/tool"
)

func TestCheck(t *testing.T) {
	cfg := &config.Config{Home: t.TempDir()}
	must(t, Check(t.Context(), cfg))
	bwrap, err := exec.LookPath("bwrap")
	must(t, err)

	bin := t.TempDir()
	t.Setenv("PATH", bin)
	wantUnavailable := func(want string) {
		t.Helper()
		err := Check(t.Context(), cfg)
		if _, ok := errors.AsType[*tool.UnavailableError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an UnavailableError with %q", err, want)
		}
	}
	wantUnavailable("halley setup sandbox")

	replaceBwrap := func(script string) {
		must(t, os.WriteFile(filepath.Join(bin, "bwrap"), []byte("#!/bin/sh\n"+script), 0o755))
	}
	replaceBwrap("echo 'bwrap: out of luck' >&2; exit 1")
	wantUnavailable("bwrap: out of luck")

	replaceBwrap(`case "$*" in *--disable-userns*|*--size*) echo 'bwrap: Unknown option --disable-userns' >&2; exit 1; esac; exec ` + bwrap + ` "$@"`)
	must(t, try(t.Context(), nil, "type unshare && ! unshare --user true"))
}

func TestEachCauseHasItsMend(t *testing.T) {
	failed := errors.New("session shutdown")
	const denied = "bwrap: setting up uid map: Permission denied"
	for _, c := range []struct {
		complaint   string
		err         error
		file, value string
		want        string
	}{
		{"bwrap: Creating new namespace failed", failed, "proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces"},
		{denied, failed, "proc/sys/kernel/unprivileged_userns_clone", "0\n", "kernel.unprivileged_userns_clone=1"},
		{denied, failed, "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser -r"},
		{"bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", failed, "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser -r"},
		{denied, failed, ".dockerenv", "", "--security-opt"},
		{"", fmt.Errorf("%w: unshare", errCannotDropRoot), ".dockerenv", "", "ordinary user"},
		{"bwrap: Unknown option --clearenv", failed, "other", "", "too old"},
		{"bwrap: No space left on device", failed, "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "No space left"},
	} {
		if got := diagnose(c.complaint, c.err, fstest.MapFS{c.file: {Data: []byte(c.value)}}); !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: %q lacks %q", c.complaint, c.file, got, c.want)
		}
	}
}
