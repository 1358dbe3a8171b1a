// Package notify tells the user of results, requests and failures, by mail,
// ntfy and webhook, through an outbox that is written with what it reports.
package notify
