// Package testkit holds what tests and benchmarks share: pgtest starts a real
// PostgreSQL, and standin stands in for the model vendors. The product imports
// none of it.
package testkit
