// Package pgtest gives tests fresh databases on a real PostgreSQL that they
// start themselves. A test fails if PostgreSQL is not installed.
package pgtest
