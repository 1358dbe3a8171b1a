package service_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/service"
)

// awkward has what a unit, a shell or XML would take for more than text.
const awkward = `my 100%h $HOME ${X} & <é>;`

const key = "sk-\"quoted\" $1 %h \\ 'x'\nsecond line"

// standIn logs its call, and then runs the test's script for that program.
const standIn = `#!/bin/sh
echo "${0##*/} $*" >> "$STAND_INS/calls"
. "$STAND_INS/${0##*/}.sh"
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// box is a machine whose managers are scripts, alone on PATH.
type box struct {
	service.Machine
	t         *testing.T
	root      string
	env       map[string]string
	options   service.Options
	analyze   string
	python    string
	outerPath string
}

func newBox(t *testing.T, system string, uid int) *box {
	b := &box{t: t, root: t.TempDir(), outerPath: os.Getenv("PATH"), analyze: must(exec.LookPath("systemd-analyze")), python: must(exec.LookPath("python3"))}
	b.env = map[string]string{"HOME": filepath.Join(b.root, "user"), "HALLEY_HOME": filepath.Join(b.root, awkward+`"\`), "LAB_KEY": key, "TZ": "Asia/Tokyo"}
	b.Machine = service.Machine{Config: b.locate(), OS: system, UID: uid, SystemUnits: filepath.Join(b.root, "system")}
	b.options = service.Options{Executable: b.save(awkward+"/halley", "#!/bin/sh\n"), Keys: []string{"LAB_KEY", "UNSET"}, Settings: []string{"TZ"}}
	t.Setenv("STAND_INS", b.root)
	t.Setenv("PATH", filepath.Join(b.root, "bin"))
	b.program("systemctl", `echo ActiveState=active; echo SubState=running; echo MainPID=42; echo UnitFileState=enabled`)
	b.program("loginctl", `case "$*" in
		*enable-linger*) : > "$STAND_INS/lingers" ;;
		*) [ -e "$STAND_INS/lingers" ] && echo Linger=yes ;; esac`)
	b.program("launchctl", `case "$*" in
		bootstrap*) [ ! -s "$STAND_INS/loaded" ] && echo yes > "$STAND_INS/loaded" ;;
		bootout*) : > "$STAND_INS/loaded" ;;
		print*local.*) [ -s "$STAND_INS/loaded" ] && printf 'x = {\n\tstate = running\n\tpid = 42\n\t\tstate = active\n}\n' ;; esac`)
	return b
}

func (b *box) locate() *config.Config {
	return must(config.Locate(func(name string) string { return b.env[name] }))
}

func (b *box) save(name, content string) string {
	path := filepath.Join(b.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		b.t.Fatal(err)
	}
	return path
}

func (b *box) program(name, script string) {
	b.save("bin/"+name, standIn)
	b.save(name+".sh", script)
}

func (b *box) calls() string { return string(must(os.ReadFile(filepath.Join(b.root, "calls")))) }

func (b *box) install() service.Status {
	b.t.Helper()
	if _, err := b.Install(b.t.Context(), b.options); err != nil || !service.Installed(b.Config) {
		b.t.Fatalf("not installed: %v", err)
	}
	return must(b.Status(b.t.Context()))
}

func (b *box) refused(want string) {
	b.t.Helper()
	_, err := b.Install(b.t.Context(), b.options)
	wantText(b.t, fmt.Sprint(err), want)
	if _, err := os.Stat(service.RecordFile(b.Config.Home)); err == nil || service.Installed(b.Config) {
		b.t.Error("a refused service left something behind")
	}
}

func (b *box) uninstall(file string) {
	b.t.Helper()
	was := must(b.Uninstall(b.t.Context()))
	_, fileErr := os.Stat(file)
	_, recordErr := os.Stat(service.RecordFile(b.Config.Home))
	if !was || fileErr == nil || recordErr == nil || must(b.Status(b.t.Context())).Installed || must(b.Uninstall(b.t.Context())) {
		b.t.Errorf("something is left: %v, %v", fileErr, recordErr)
	}
}

// verify returns what systemd makes of a unit, in which it must find no fault.
func (b *box) verify(unit string) string {
	b.t.Helper()
	run := func(level string) string {
		command := exec.Command(b.analyze, "verify", "--man=no", "--recursive-errors=no", unit)
		command.Env = []string{"PATH=" + b.outerPath, "SYSTEMD_LOG_LEVEL=" + level}
		output, err := command.CombinedOutput()
		if err != nil {
			b.t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	if complaints := run("info"); strings.Contains(complaints, filepath.Base(unit)) {
		b.t.Error(complaints)
	}
	return run("debug")
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.3000s", part, text)
		}
	}
}

func TestAUserUnit(t *testing.T) {
	b := newBox(t, "linux", 1000)
	status := b.install()
	if status.File != filepath.Join(b.env["HOME"], ".config/systemd/user/halley.service") || !status.Running || status.PID != 42 || len(status.Warnings) > 0 {
		t.Errorf("got %+v", status)
	}
	wantText(t, b.calls(), "systemctl --user daemon-reload\nsystemctl --user enable halley.service\nsystemctl --user restart halley.service\n", "enable-linger 1000")
	// The dump quotes as a shell would, and comes before $$ is made $.
	wantText(t, b.verify(status.File), `service run "`+b.root+`/my 100%h \$\$HOME \$\${X} & <é>;\"\\"`, "Restart: on-failure")
	unit := string(must(os.ReadFile(status.File)))
	for _, unwanted := range []string{"sk-", "Protect", "Private", "Restrict", "SystemCall", "NoNewPrivileges"} {
		if strings.Contains(unit, unwanted) {
			t.Errorf("the unit has %q", unwanted)
		}
	}
	if mode := must(os.Stat(service.RecordFile(b.Config.Home))).Mode(); mode != 0o600 {
		t.Errorf("the keys have mode %v", mode)
	}
	b.uninstall(status.File)
	wantText(t, b.calls(), "systemctl --user disable --now halley.service")
}

func TestRootGetsASystemUnit(t *testing.T) {
	b := newBox(t, "linux", 0)
	status := b.install()
	b.verify(status.File)
	wantText(t, string(must(os.ReadFile(filepath.Join(b.SystemUnits, "halley.service")))), "WantedBy=multi-user.target")
	if calls := b.calls(); strings.Contains(calls, "--user") || strings.Contains(calls, "loginctl") {
		t.Error(calls)
	}
}

func TestALaunchAgent(t *testing.T) {
	b := newBox(t, "darwin", 501)
	b.install()
	status := b.install()
	if !status.Running || status.State != "running" || status.PID != 42 {
		t.Errorf("got %+v", status)
	}
	wantText(t, b.calls(), "bootout gui/501/local.halley", "bootstrap gui/501 "+filepath.Join(b.env["HOME"], "Library/LaunchAgents/local.halley.plist"))
	parse := exec.Command(b.python, "-c", "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))", status.File)
	parse.Env = []string{"PATH=" + b.outerPath}
	var agent struct {
		ProgramArguments []string
		RunAtLoad        bool
		KeepAlive        map[string]bool
	}
	if err := json.Unmarshal(must(parse.Output()), &agent); err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprint([]string{b.options.Executable, "service", "run", b.Config.Home}, true, map[string]bool{"SuccessfulExit": false})
	if got := fmt.Sprint(agent.ProgramArguments, agent.RunAtLoad, agent.KeepAlive); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	b.uninstall(status.File)
}

func TestInstallingAgainLosesNoKey(t *testing.T) {
	b := newBox(t, "linux", 1000)
	b.options.Listen = "127.0.0.1:4000"
	first := b.install()
	b.env["LAB_KEY"] = "newer"
	if outdated := b.Outdated(b.options.Keys); fmt.Sprint(outdated) != "[LAB_KEY]" {
		t.Errorf("outdated: %v", outdated)
	}
	delete(b.env, "LAB_KEY")
	delete(b.env, "TZ")
	b.options.Listen, b.options.Name = "", "work"
	b.install()
	record := must(service.Read(b.Config.Home))
	if fmt.Sprint(record.Variables) != fmt.Sprint(map[string]string{"HALLEY_HOME": b.Config.Home, "LAB_KEY": key}) || record.Listen != "127.0.0.1:4000" {
		t.Errorf("got %+v", record)
	}
	if _, err := os.Stat(first.File); err == nil {
		t.Error("the unit with the old name is left")
	}
}

func TestAnotherHomesServiceIsLeftAlone(t *testing.T) {
	b := newBox(t, "linux", 1000)
	b.install()
	first := b.Config
	b.env["HALLEY_HOME"] = filepath.Join(b.root, "second")
	b.Config = b.locate()
	b.refused("--name")
	b.options.Name = "second"
	b.uninstall(b.install().File)
	if !service.Installed(first) {
		t.Error("the first service is gone")
	}
}

func TestRefusedLingeringIsAWarning(t *testing.T) {
	b := newBox(t, "linux", 1000)
	b.program("loginctl", "echo Access denied >&2; exit 1")
	wantText(t, fmt.Sprint(b.install().Warnings), "sudo loginctl enable-linger 1000")
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*box){
		"systemctl was not found":             func(b *box) { b.t.Setenv("PATH", b.root) },
		"not been booted with systemd":        func(b *box) { b.program("systemctl", "echo System has not been booted with systemd >&2; exit 1") },
		"systemd runs, but not for your user": func(b *box) { b.program("systemctl", `[ "$1" != --user ]`) },
		"only with systemd or launchd":        func(b *box) { b.OS = "windows" },
		"no desktop session":                  func(b *box) { b.OS = "darwin"; b.program("launchctl", "exit 125") },
		"A service's name":                    func(b *box) { b.options.Name = "a/../b" },
		"HOST:PORT":                           func(b *box) { b.options.Listen = "1757" },
		"go install":                          func(b *box) { b.options.Executable = "/tmp/go-build1/exe/halley" },
		"a quote or a backslash":              func(b *box) { b.options.Executable = "/home/o'brien/halley" },
		"cannot hold":                         func(b *box) { b.options.Executable = "/a\nUser=root" },
	} {
		t.Run(want, func(t *testing.T) {
			b := newBox(t, "linux", 1000)
			change(b)
			b.refused(want)
		})
	}
}
