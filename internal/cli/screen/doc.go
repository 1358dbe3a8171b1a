// Package screen draws tasks for a person: progress as it happens, then the
// answer. Text from a model, a page or a file name is cleaned here before it is
// written anywhere.
package screen
