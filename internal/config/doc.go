// Package config reads the user's settings: the folders, config.toml and the
// environment variables that it names.
package config
