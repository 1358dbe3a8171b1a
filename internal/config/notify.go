package config

// Notify says where results and requests are sent.
type Notify struct{}

func (c *Config) checkNotify() error { return nil }
