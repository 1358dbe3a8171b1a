// Package engine dispatches activations on DBOS: short runs of a task over its
// own log, which begin when something wakes it and end when it has to wait.
package engine
