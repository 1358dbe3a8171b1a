// Package store keeps the event log and what hangs on it, in SQLite or
// PostgreSQL, and each task's blobs. Its SQL is the same for both.
package store
