// Package agent is the loop: ask the model, run its calls, and check its answer.
// Start with loop.go. Prompts are the Markdown files in prompts/.
package agent
