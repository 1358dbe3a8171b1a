// Package egress is the way out to the network. Its Guard dials every address
// that a model chose, and refuses those that the settings do not allow. Its Proxy
// adds credentials, masks their echoes, logs requests and asks for consent.
package egress
