package sandbox

import (
	"context"
	"errors"
	"io"

	"halley/internal/config"
)

// Manager owns the sandboxes.
type Manager struct{}

func NewManager(cfg *config.Config) *Manager              { return &Manager{} }
func (m *Manager) Release(task string, finished bool)     {}
func (m *Manager) Kill(task string)                       {}
func (m *Manager) Busy() bool                             { return false }
func (m *Manager) Close() error                           { return nil }
func GuestMain() int                                      { return 1 }
func Check(ctx context.Context, cfg *config.Config) error { return errors.ErrUnsupported }
func ToolboxInstalled(cfg *config.Config) bool            { return false }
func InstallToolbox(ctx context.Context, cfg *config.Config, progress io.Writer) error {
	return errors.ErrUnsupported
}

// MissingPackages returns the Debian packages that this machine lacks for the toolbox.
func MissingPackages(ctx context.Context, cfg *config.Config) []string { return nil }
