// Package api is Halley's HTTP interface, with one file for each resource.
package api
