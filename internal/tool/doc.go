// Package tool is the contract between the runtime and whatever an agent can
// do: typed arguments, effects, waiting, sources and spending.
package tool
