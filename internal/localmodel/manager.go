package localmodel

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"halley/internal/config"
	"halley/internal/llm"
)

// Manager finds, installs and runs local models. Making one does no work.
type Manager struct {
	cfg      *config.Config
	choices  []choice
	releases map[string]remoteFile
	memory   func() uint64
	freeDisk func(folder string) (int64, error)

	mu     sync.Mutex
	child  *child
	closed bool
}

// New returns a Manager for the downloads in the cache folder.
func New(cfg *config.Config) *Manager {
	return &Manager{cfg: cfg, choices: catalogue(), releases: releases(), memory: usableMemory, freeDisk: FreeDisk}
}

// Installed returns the best model that Start could run without a download.
func (m *Manager) Installed() (llm.Model, bool) {
	c, ok := m.downloaded()
	if !ok || m.program() == "" {
		return llm.Model{}, false
	}
	return m.describe(c), true
}

func (m *Manager) downloaded() (choice, bool) {
	choices, _ := m.wanted()
	for _, c := range choices {
		if _, err := os.Stat(m.weights(c)); err == nil {
			return c, true
		}
	}
	return choice{}, false
}

// describe gives a model the window that the settings ask for, since here the
// window is Halley's to choose.
func (m *Manager) describe(c choice) llm.Model {
	if window := m.cfg.Models[c.model().Name()].Context; window > 0 {
		c.context = window
	}
	return c.model()
}

// weights is where a model is once it is whole and checked.
func (m *Manager) weights(c choice) string {
	return filepath.Join(m.cfg.Cache, "models", c.id+".gguf")
}

// Start returns Halley's own server once it is ready, and starts it if it is
// not running. A caller that gives up leaves it loading for the next.
func (m *Manager) Start(ctx context.Context) (Server, error) {
	child, err := m.ensureChild()
	if err != nil {
		return Server{}, err
	}
	select {
	case <-ctx.Done():
		return Server{}, ctx.Err()
	case <-child.settled:
		if child.failure != nil {
			return Server{}, child.failure
		}
		return child.server, nil
	}
}

func (m *Manager) ensureChild() (*child, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, errors.New("Halley is shutting down, so the local model was not started.")
	}
	if m.child != nil && m.child.alive() {
		return m.child, nil
	}
	c, ok := m.downloaded()
	program := m.program()
	if !ok || program == "" {
		return nil, errors.New(`No local model is installed. Run "halley setup model".`)
	}
	child, err := m.launch(program, c)
	if err == nil {
		m.child = child
	}
	return child, err
}

// Close ends Halley's own server, if it runs.
func (m *Manager) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	if m.child != nil {
		m.child.stop()
	}
	return nil
}
