package gitserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Git runs git in a folder, free of this machine's settings, and returns its output.
func Git(t testing.TB, dir string, arguments ...string) string {
	t.Helper()
	output, err := git(dir, arguments...)
	if err != nil {
		t.Fatalf("git %q: %v: %s", arguments, err, output)
	}
	return output
}

func git(dir string, arguments ...string) (string, error) {
	command := exec.Command("git", append([]string{"-c", "user.name=Nicole", "-c", "user.email=nicole@example.com"}, arguments...)...)
	command.Dir = dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// Checkout makes a repository whose branch main has the files in one commit.
func Checkout(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	Git(t, dir, "init", "--quiet", "--initial-branch=main", "--template=")
	Commit(t, dir, "Begin", files)
	return dir
}

// Commit writes the files and commits them, ignored or not.
func Commit(t testing.TB, dir, message string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	Git(t, dir, "add", "--all", "--force")
	Git(t, dir, "commit", "--quiet", "--message", message)
}
