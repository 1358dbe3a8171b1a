// Package smalldisk gives a test a disk of its own that it can fill.
package smalldisk
