// Package openaichat speaks OpenAI's Chat Completions format, as OpenAI and
// the many compatible hosts serve it.
package openaichat
