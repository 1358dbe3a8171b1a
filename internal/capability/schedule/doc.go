// Package schedule is Halley's sense of time: waits, webhooks, schedules and
// watchers.
package schedule
