// Package event defines what a task's log holds. The JSON of these types is a
// storage format and the public form of events, so fields are only ever added.
package event
