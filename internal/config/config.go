package config

import (
	"cmp"
	"strings"
	"time"
)

// What a task may spend, and all of a user's tasks in a day, in dollars, unless
// told otherwise.
const (
	DefaultTaskBudget = 5.0
	DefaultDayBudget  = 50.0
)

// Config is config.toml with its defaults filled in.
type Config struct {
	// Home holds state, and Cache holds downloads.
	Home  string `toml:"-"`
	Cache string `toml:"-"`
	// Getenv reads the environment that the settings were loaded in.
	Getenv func(string) string `toml:"-"`
	// Clock, if set, stands in for the system's.
	Clock func() time.Time `toml:"-"`

	Providers map[string]Provider `toml:"providers"`
	// Models is keyed by "provider/model".
	Models  map[string]Model `toml:"models"`
	Roles   map[string]Chain `toml:"roles"`
	Network Network          `toml:"network"`
	Sandbox Sandbox          `toml:"sandbox"`
	Store   Store            `toml:"store"`
	Budget  Budget           `toml:"budget"`
	Notify  Notify           `toml:"notify"`
	Storage Storage          `toml:"storage"`

	// source is the file as it was read, and lines gives the line of each key.
	source []byte
	lines  map[string]int
}

// Now is the time, to the microsecond that the store keeps.
func (c *Config) Now() time.Time {
	now := time.Now
	if c.Clock != nil {
		now = c.Clock
	}
	return now().Truncate(time.Microsecond).UTC()
}

// Env reads a variable, without the white space that pasting leaves around it.
func (c *Config) Env(name string) string {
	if c.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(c.Getenv(name))
}

// Provider adds a provider of models, or overrides fields of a preset.
type Provider struct {
	API       string `toml:"api"`
	BaseURL   string `toml:"base_url"`
	APIKeyEnv string `toml:"api_key_env"`
	// Local says that the models run on the user's own machines, and so cost
	// nothing unless given a price.
	Local *bool `toml:"local"`
	// IdleSeconds is how long a reply may be silent before it is tried again.
	IdleSeconds int `toml:"idle_seconds"`
}

// Model overrides or extends the catalogue. Prices are in dollars per million
// tokens.
type Model struct {
	Context     int      `toml:"context"`
	MaxOutput   int      `toml:"max_output"`
	InputPrice  *float64 `toml:"input_price"`
	OutputPrice *float64 `toml:"output_price"`

	CacheReadPrice  *float64 `toml:"cache_read_price"`
	CacheWritePrice *float64 `toml:"cache_write_price"`

	Vision    *bool `toml:"vision"`
	Reasoning *bool `toml:"reasoning"`
	// Small asks for short prompts and few tools.
	Small *bool `toml:"small"`
}

// Chain is models in order of fallback. The file gives one name or a list.
type Chain []string

// Network says what tasks may reach.
type Network struct {
	// Mode is "open", "allowlist" or "off".
	Mode         string   `toml:"mode"`
	Allow        []string `toml:"allow"`
	AllowPrivate []string `toml:"allow_private"`
	Proxy        string   `toml:"proxy"`
	CAFile       string   `toml:"ca_file"`
}

// Sandbox says how commands are isolated.
type Sandbox struct {
	Backend string `toml:"backend"`
}

// Store says where the log is kept.
type Store struct {
	// URL is a PostgreSQL URL, or empty for SQLite in the home folder.
	URL string `toml:"url"`
}

// Budget holds the spending limits, in dollars.
type Budget struct {
	// Task is the budget of a task that was given none.
	Task float64 `toml:"task"`
	// Day is what a user's tasks may spend together from midnight to midnight.
	Day float64 `toml:"day"`
}

// TaskUSD is Task, or the default if none is set.
func (b Budget) TaskUSD() float64 { return cmp.Or(b.Task, DefaultTaskBudget) }

// DayUSD is Day, or the default if none is set.
func (b Budget) DayUSD() float64 { return cmp.Or(b.Day, DefaultDayBudget) }
