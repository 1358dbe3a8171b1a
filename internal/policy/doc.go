// Package policy decides what a task may do without asking, and what it may spend.
package policy
