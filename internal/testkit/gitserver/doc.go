// Package gitserver is a git server for tests: the real git http-backend, with a
// strict stand-in for the pull requests of GitHub Enterprise, GitLab or Gitea.
package gitserver
