// Package workspace gives agents their commands and files: bash and process,
// which need a sandbox, and read, write, edit, grep and glob, which do not.
package workspace
