// Package checkpoint keeps the state of a workspace among its task's blobs, and
// rebuilds a workspace from it.
package checkpoint
