// Package history folds one agent's events into its conversation, and renders
// that for any model. It is pure: the same events give the same bytes.
package history
