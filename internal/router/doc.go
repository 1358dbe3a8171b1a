// Package router chooses the models for a role, and is the one place that
// paces, retries and prices requests to them.
package router
