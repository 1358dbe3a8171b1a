package pgtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const superuser = "tester"

// supervisor runs the server until its own input closes, which happens however
// the test process ends, and then removes the files. SIGQUIT is PostgreSQL's
// immediate shutdown.
const supervisor = `
folder=$1; shift
exec 3<&0
"$@" & server=$!
(read -r _ <&3; kill -QUIT $server) >/dev/null 2>&1 & watcher=$!
wait $server
kill $watcher 2>/dev/null
cd / && rm -rf "$folder"
`

var errPortTaken = errors.New("the port was taken")

// cluster is the files of one server.
type cluster struct{ programs, folder string }

// findPrograms returns the folder that holds initdb and postgres.
func findPrograms() (string, error) {
	var folders []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		folders = append(folders, filepath.Dir(initdb))
	}
	if output, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		folders = append(folders, strings.TrimSpace(string(output)))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(debian)
	for _, folder := range append(folders, debian...) {
		_, noInitdb := exec.LookPath(filepath.Join(folder, "initdb"))
		_, noServer := exec.LookPath(filepath.Join(folder, "postgres"))
		if noInitdb == nil && noServer == nil {
			return folder, nil
		}
	}
	return "", errors.New("this test needs PostgreSQL's initdb and postgres: install the postgresql package, or put them on PATH")
}

// start creates the cluster and returns once it accepts connections.
func (c cluster) start(ctx context.Context, password string) (port int, stop func(), err error) {
	if err := c.create(ctx, password); err != nil {
		return 0, nil, err
	}
	if port, err = freePort(); err != nil {
		return 0, nil, err
	}
	command := exec.Command("sh", "-c", supervisor, "sh", c.folder,
		filepath.Join(c.programs, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port),
		"--unix_socket_directories=", "--fsync=off", "--synchronous_commit=off", "--full_page_writes=off",
		"--shared_buffers=32MB", "--max_connections=200")
	if err := confine(command, c.folder); err != nil {
		return 0, nil, err
	}
	stop, err = serve(command)
	return port, stop, err
}

func (c cluster) create(ctx context.Context, password string) error {
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.folder, "password"), []byte(password), 0o600); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, filepath.Join(c.programs, "initdb"), "-D", "data", "--username", superuser,
		"--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync")
	if err := confine(command, c.folder); err != nil {
		return err
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

// serve starts the supervisor and follows the server's log until it is ready.
func serve(command *exec.Cmd) (stop func(), err error) {
	lifeline, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	log, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	var seen strings.Builder
	ready := false
	for lines := bufio.NewScanner(log); !ready && lines.Scan(); {
		seen.WriteString(lines.Text() + "\n")
		ready = strings.Contains(lines.Text(), "ready to accept connections")
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, log)
	}()
	stop = func() {
		_ = lifeline.Close()
		<-drained
		_ = command.Wait()
	}
	if ready {
		return stop, nil
	}
	stop()
	if strings.Contains(seen.String(), "could not bind") {
		return nil, fmt.Errorf("%w:\n%s", errPortTaken, &seen)
	}
	return nil, fmt.Errorf("postgres exited:\n%s", &seen)
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
