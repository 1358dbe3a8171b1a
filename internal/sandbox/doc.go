// Package sandbox isolates a task's commands, and is the host's one way to the
// files that they share with it.
package sandbox
