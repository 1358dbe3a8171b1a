// Package document turns the bytes of a web page or a file into text.
package document
