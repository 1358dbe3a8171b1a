// Package service has the system keep Halley's server running: systemd on
// Linux, and launchd on macOS.
package service
