// Package transfer moves files between the user's disk and a task: it gathers
// what --file names, and copies a task's outputs to --out.
package transfer
