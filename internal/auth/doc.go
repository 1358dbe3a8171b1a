// Package auth says whose a request is.
package auth
