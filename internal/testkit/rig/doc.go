// Package rig builds the halley binary and runs it in a home of its own, out of
// reach of the machine's keys, settings and model servers.
package rig
