// Package openairesponses speaks OpenAI's Responses API, keeping no state on
// the server.
package openairesponses
