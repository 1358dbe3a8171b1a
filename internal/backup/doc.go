// Package backup writes a running Halley's state to one archive, and puts such
// an archive back into a home.
package backup
