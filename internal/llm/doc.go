// Package llm is the vendor-neutral vocabulary for talking to a language
// model. Each subpackage translates it to and from one wire format.
package llm
