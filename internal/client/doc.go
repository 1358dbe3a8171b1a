// Package client calls the API of a home's server, which it starts when none
// runs.
//
// Errors come back with the types that they had in the server:
// task.ErrNotFound, *task.InputError, *task.ConflictError, *config.Error and
// *router.NoModelError. Every error's text is one message for the user.
package client
