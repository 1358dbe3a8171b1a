package localmodel

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"halley/internal/llm"
)

// smolTemplate is a chat template for the SmolLM models, whose own leave the
// earlier tool calls out of a history. llama-server derives the grammar of a
// call from the way that a template prints one.
//
//go:embed smol.jinja
var smolTemplate string

const (
	loadLimit = 10 * time.Minute
	// idleSeconds is how long an unused model stays in memory.
	idleSeconds = "600"
)

// child is one run of llama-server.
type child struct {
	server Server
	kill   func()
	exited chan struct{}
	// settled is closed once the server is ready or failure is set.
	settled chan struct{}
	failure error
}

func (m *Manager) launch(program string, c choice) (*child, error) {
	port, err := freePort()
	if err != nil {
		return nil, fmt.Errorf("cannot find a port for the local model: %w", err)
	}
	folder := filepath.Join(m.cfg.Home, "llama-server")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	model := m.describe(c)
	args := []string{
		"--model", m.weights(c), "--alias", c.id, "--host", "127.0.0.1", "--port", port,
		"--ctx-size", strconv.Itoa(model.Context), "--parallel", "1", "--cache-ram", "512",
		"--jinja", "--reasoning", "off", "--temp", c.temperature, "--sleep-idle-seconds", idleSeconds,
	}
	if c.template != "" {
		path := filepath.Join(folder, "template.jinja")
		if err := os.WriteFile(path, []byte(c.template), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--chat-template-file", path)
	}
	log, err := os.OpenFile(filepath.Join(folder, "log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	// The key goes by the environment, since every user can read arguments.
	key := rand.Text()
	command := tiedCommand(program, args)
	command.Env = append(os.Environ(), "LLAMA_API_KEY="+key)
	// llama-server loads libraries from its working folder too.
	command.Dir = folder
	command.Stdout, command.Stderr = log, log
	kill, err := startTied(command)
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", program, err)
	}
	origin := "http://127.0.0.1:" + port
	started := &child{
		server: Server{Provider: Provider, Dialect: "llamacpp", BaseURL: origin + "/v1", APIKey: key, Models: []llm.Model{model}},
		kill:   kill, exited: make(chan struct{}), settled: make(chan struct{}),
	}
	go func() {
		_ = command.Wait()
		kill()
		close(started.exited)
	}()
	go func() {
		defer close(started.settled)
		if !started.awaitHealth(origin) {
			kill()
			<-started.exited
			started.failure = fmt.Errorf("%s could not load %s (%v). Its log, %s, ends:\n%s\n"+
				"If it is an old version, update it. If memory is short, name a smaller model in HALLEY_LOCAL_MODEL "+
				`and run "halley setup model".`, program, c.id, command.ProcessState, log.Name(), tailOfFile(log.Name()))
		}
	}()
	return started, nil
}

func (c *child) awaitHealth(origin string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), loadLimit)
	defer cancel()
	server := newProbe(origin)
	for server.get(ctx, "/health", &struct{}{}) != nil {
		select {
		case <-c.exited:
			return false
		case <-ctx.Done():
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
	return true
}

func (c *child) alive() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *child) stop() {
	c.kill()
	<-c.exited
	<-c.settled
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

func tailOfFile(path string) string {
	text, _ := os.ReadFile(path)
	return tail(text)
}

// tail returns the last lines of a program's output, where its complaint is.
func tail(output []byte) string {
	output = output[max(0, len(output)-1000):]
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(output), "")), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-5):], "\n  ")
}
