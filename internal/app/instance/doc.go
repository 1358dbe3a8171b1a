// Package instance keeps one server for each home: it runs that server, and
// finds, starts and stops it for commands.
//
// Two file locks order them. A server holds one for as long as it uses the
// home. Whoever starts or replaces a server holds the other, the turn, so that
// racing commands end up with one. The system frees both when a process dies.
package instance
