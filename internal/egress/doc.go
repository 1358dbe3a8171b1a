// Package egress is the way out to the network: its Guard dials every address
// that a model chose, and refuses those that the settings do not allow.
package egress
