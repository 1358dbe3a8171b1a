// Package setup installs Halley's heavy parts, and says what works on this
// machine and how to mend the rest.
package setup
