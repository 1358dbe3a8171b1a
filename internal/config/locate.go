package config

import "runtime"

// Locate finds Halley's folders and reads no settings, for the commands that
// must work while a setting is wrong.
func Locate(getenv func(string) string) (*Config, error) {
	c := &Config{Getenv: getenv}
	return c, c.findHomes(runtime.GOOS)
}
