package sandbox

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/testkit/twousers"
)

func TestMain(m *testing.M) {
	if IsGuest(os.Args) {
		os.Exit(GuestMain())
	}
	if home := os.Getenv(hostVariable); home != "" {
		actAsHost(home)
	}
	os.Exit(twousers.Run(m))
}

func newTestManager(t testing.TB) *Manager {
	m := NewManager(&config.Config{Home: t.TempDir(), Cache: t.TempDir()})
	t.Cleanup(func() { m.Close() })
	return m
}

// run returns the output of a script that must succeed and leave nothing behind.
func run(t testing.TB, m *Manager, task, script string) string {
	t.Helper()
	var output strings.Builder
	process, err := m.Start(t.Context(), task, Command{Script: script, Output: &output})
	if err != nil {
		t.Fatal(err)
	}
	<-process.Ended()
	if exit := process.Exit(); exit.Status != 0 || exit.Err != nil {
		t.Fatalf("%s: %+v\n%s", script, exit, output.String())
	}
	return strings.TrimSpace(output.String())
}

// begin returns once the script has printed one line, which must be all it prints.
func begin(t testing.TB, m *Manager, task, script string, keep bool) *Process {
	t.Helper()
	from, to := io.Pipe()
	process, err := m.Start(t.Context(), task, Command{Script: script, Keep: keep, Output: to})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		<-process.Ended()
		to.Close()
	}()
	if _, err := bufio.NewReader(from).ReadString('\n'); err != nil {
		t.Fatalf("%s: %+v", script, process.Exit())
	}
	go io.Copy(io.Discard, from) //nolint:errcheck // Later output does not matter.
	return process
}

const countSleepers = "grep -l ^sleep /proc/[0-9]*/comm 2>/dev/null | wc -l"

func same(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
