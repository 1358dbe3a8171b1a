// Package app wires Halley's parts together, and starts and stops them.
package app
