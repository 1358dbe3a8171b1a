// Package testkit holds what tests and benchmarks share: pgtest starts a real
// PostgreSQL, standin stands in for the model vendors, and rig runs the built
// binary. The product imports none of it.
package testkit
