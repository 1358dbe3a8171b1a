package instance

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"halley/internal/api"
)

const (
	// startLimit allows for a server that must first wait for another to leave.
	startLimit = releaseLimit + time.Minute
	// maxLogBytes is the size at which a start sets the log aside.
	maxLogBytes = 4 << 20
)

// startReport is the line that a background server writes to its standard
// output, where the command that started it waits.
type startReport struct {
	Ready   bool         `json:"ready,omitempty"`
	Problem *api.Problem `json:"problem,omitempty"`
}

// reportStart tells the starting command that the server answers, or why not.
func reportStart(err error) {
	report := startReport{Ready: err == nil}
	if err != nil {
		report.Problem = api.ProblemOf(err)
	}
	// If that command is gone, a write to standard output would end this process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	_ = json.NewEncoder(os.Stdout).Encode(report)
}

// start runs a background server, and returns once it answers.
func (l Launcher) start(ctx context.Context) error {
	home := Of(l.Config)
	log, logged, err := home.openLog()
	if err != nil {
		return home.unusable(err)
	}
	defer log.Close()
	reports, reporter, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("Cannot start Halley's server: %w.", err)
	}
	defer reports.Close()

	server := exec.Command(l.executable(), "serve", "--background")
	// The server must not keep the user's folder in use, so a relative
	// HALLEY_HOME is spelled out for it.
	server.Dir = home.folder
	server.Env = slices.Clone(l.Env)
	server.Env = append(server.Environ(), "HALLEY_HOME="+home.folder)
	server.Stdout, server.Stderr = reporter, log
	detach(server)
	err = server.Start()
	reporter.Close()
	if err != nil {
		return fmt.Errorf("Cannot start Halley's server: %w.", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Wait() }()
	reported := make(chan startReport, 1)
	go func() { reported <- readReport(reports) }()

	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(startLimit):
		_ = server.Process.Kill()
		return fmt.Errorf("Halley's server did not start within %v. %s may say why.", startLimit, home.Log())
	case report := <-reported:
		if report.Ready {
			return nil
		}
		if report.Problem != nil {
			return report.Problem.Err()
		}
		_ = server.Process.Kill()
		<-ended
		return fmt.Errorf("Halley's server ended as it started (%s). The rest is in %s.", lastWords(log, logged, server.ProcessState), home.Log())
	}
}

// readReport passes over whatever a library may have printed first.
func readReport(output io.Reader) startReport {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var report startReport
		if json.Unmarshal(lines.Bytes(), &report) == nil && report != (startReport{}) {
			return report
		}
	}
	return startReport{}
}

// openLog also returns how much the log already holds.
func (h Home) openLog() (*os.File, int64, error) {
	if info, err := os.Stat(h.Log()); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(h.Log(), h.Log()+".1")
	}
	log, err := os.OpenFile(h.Log(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		log.Close()
		return nil, 0, err
	}
	return log, size, nil
}

// lastWords is the first line that a dead server logged, which for a panic is
// its cause without the stack, or else how it exited.
func lastWords(log io.ReaderAt, from int64, state *os.ProcessState) string {
	text, _ := io.ReadAll(io.NewSectionReader(log, from, 500))
	if line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n"); line != "" {
		return strings.ToValidUTF8(line, "")
	}
	return state.String()
}
