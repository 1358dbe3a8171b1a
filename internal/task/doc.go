// Package task runs a task's life: its inbox, agents, waits, completion and
// recovery.
package task
