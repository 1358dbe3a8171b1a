package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"halley/internal/testkit/standin"
)

// Build compiles the binary into the folder and returns its path.
func Build(folder string) (string, error) {
	binary := filepath.Join(folder, "halley")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "halley/cmd/halley")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building halley: %w\n%s", err, output)
	}
	return binary, nil
}

// Rig is one installation.
type Rig struct {
	Binary string
	// Home is HALLEY_HOME, and Work is the folder that commands start in.
	Home, Work string
	Env        []string
}

// New makes an installation below root.
func New(binary, root string) (*Rig, error) {
	r := &Rig{Binary: binary, Home: filepath.Join(root, "state"), Work: filepath.Join(root, "work")}
	r.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(root, "user"), "HALLEY_HOME=" + r.Home, "HALLEY_LOCAL_SERVERS=off",
	}
	if err := os.MkdirAll(r.Home, 0o700); err != nil {
		return nil, err
	}
	return r, os.MkdirAll(r.Work, 0o700)
}

// Configure replaces config.toml.
func (r *Rig) Configure(settings string) error {
	return os.WriteFile(filepath.Join(r.Home, "config.toml"), []byte(settings), 0o600)
}

// Provider returns the settings that make a stand-in the provider of one model,
// NAME/large, with the given window. They end inside the model's table.
func Provider(name string, server *standin.Server, window int) string {
	return fmt.Sprintf(`
[providers.%[1]s]
api = %[2]q
base_url = %[3]q
api_key_env = "LAB_KEY"
local = false

[models."%[1]s/large"]
context = %[4]d
max_output = 4096
input_price = 1.0
output_price = 5.0
vision = true
reasoning = true
small = false
`, name, server.API, server.URL, window)
}

// Command prepares a run of the binary.
func (r *Rig) Command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, r.Binary, arguments...)
	command.Dir, command.Env = r.Work, r.Env
	return command
}

// Server is what the home's running server says of itself.
type Server struct {
	PID     int    `json:"pid"`
	Address string `json:"address"`
}

// Server asks over the home's socket, and starts none.
func (r *Rig) Server() (Server, error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(r.Home, "run", "server.sock"))
		},
	}}
	var server Server
	response, err := client.Get("http://halley/api/v1/server")
	if err != nil {
		return server, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&server); err != nil || server.PID <= 0 {
		return server, fmt.Errorf("the server did not describe itself: %s", response.Status)
	}
	return server, nil
}

// Stop ends the home's server, if one runs.
func (r *Rig) Stop() error {
	if output, err := r.Command(context.Background(), "stop").CombinedOutput(); err != nil {
		return fmt.Errorf("halley stop: %w: %s", err, output)
	}
	return nil
}
