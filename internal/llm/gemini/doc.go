// Package gemini speaks Google's Gemini API.
package gemini
