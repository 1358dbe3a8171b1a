// Package layout has no code. Its test holds the rules on which package may
// import which.
package layout
