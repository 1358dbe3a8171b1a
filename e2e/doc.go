// Package e2e drives the built binary as a user would, with a real sandbox and
// strict stand-ins for the model vendors. E2E_BINARY names a binary to test in
// place of a fresh build.
package e2e
