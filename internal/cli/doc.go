// Package cli is the halley command: it parses what the user typed, calls the
// home's server through its API, and shows what comes back.
package cli
