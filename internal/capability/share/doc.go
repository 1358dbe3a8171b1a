// Package share lets a task work on the user's own folders and repositories.
// The task gets a copy, and its changes leave only as a diff that the user has
// consented to.
package share
