package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// standInSystemctl runs the unit's command with an empty environment, as after a reboot.
const standInSystemctl = `#!/bin/sh
here=$(dirname "$0")
start=$(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/halley.service" 2>/dev/null)
stop() { if [ -s "$here/pid" ]; then kill "$(cat "$here/pid")"; flock "$here/running" true; fi; }
case "$2" in
restart)
	stop
	exec 9> "$here/running"; flock 9
	(eval "env -i $start &"; echo $! > "$here/pid"; wait; rm "$here/pid") > "$here/journal" 2>&1 &
	until [ -s "$here/pid" ] || [ -s "$here/journal" ]; do :; done ;;
disable) stop ;;
show)
	echo UnitFileState=enabled
	if pid=$(cat "$here/pid" 2>/dev/null); then echo ActiveState=active; echo "MainPID=$pid"; else echo ActiveState=failed; fi ;;
esac
`

// useStandInSystemd puts the stand-ins ahead of the machine's own programs.
func (u *user) useStandInSystemd() {
	folder := u.t.TempDir()
	must(u.t, os.WriteFile(filepath.Join(folder, "systemctl"), []byte(standInSystemctl), 0o700))
	must(u.t, os.WriteFile(filepath.Join(folder, "loginctl"), []byte("#!/bin/sh\necho Linger=yes\n"), 0o700))
	u.Env = append(u.Env, "PATH="+folder+":"+os.Getenv("PATH"))
}

func TestTheServiceRunsTasksWithTheKeysThatItWasGiven(t *testing.T) {
	u := newUser(t)
	u.useStandInSystemd()
	u.useModel(llm.OpenAIChat, standin.InOrder(bash("echo $((6 * 7)) > outputs/n.txt"), say("It is in n.txt.")))
	wantText(t, "the status", u.run(1, "service", "status").stdout.String(), "halley service install")
	u.tasks() // A background server must give way.

	installed := u.run(0, "service", "install", "--user", "--listen", "127.0.0.1:0").stdout.String()
	wantText(t, "the report", installed, "systemd-user", "LAB_KEY")
	if strings.Contains(installed, labKey) {
		t.Error("the report shows the key")
	}
	u.Env = slices.DeleteFunc(u.Env, func(variable string) bool { return strings.HasPrefix(variable, "LAB_KEY=") })
	u.run(0, "service", "install", "--user")
	if said := u.run(0, "run", "Multiply", "--out", ".").stderr.String(); strings.Contains(said, "was started with") {
		t.Errorf("the service differs from the shell: %s", said)
	}
	u.wantFile("n.txt", "42\n")
	server, err := u.Server()
	must(t, err)
	wantEqual(t, "the service's process", decode[struct{ PID int }](t, u.run(0, "service", "status", "--json").stdout.String()).PID, server.PID)

	u.run(0, "service", "uninstall")
	if _, err := u.Server(); err == nil {
		t.Error("the server still runs")
	}
	u.run(1, "service", "status")
}

func TestAServiceThatCannotStartIsNoSuccess(t *testing.T) {
	u := newUser(t)
	u.useStandInSystemd()
	taken := strings.TrimPrefix(strings.TrimSuffix(newNotifiedHook(t).URL, "/path-token"), "http://")
	wantText(t, "the failure", u.run(1, "service", "install", "--user", "--listen", taken).stderr.String(), "does not answer", "journalctl --user-unit halley")
}
