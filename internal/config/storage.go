package config

// Storage limits what tasks keep on disk.
type Storage struct{}

func (c *Config) checkStorage() error { return nil }
