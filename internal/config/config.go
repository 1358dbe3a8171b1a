package config

// Config is config.toml with its defaults filled in.
type Config struct {
	// Home holds state, and Cache holds downloads.
	Home  string `toml:"-"`
	Cache string `toml:"-"`
	// Getenv reads the environment that the settings were loaded in.
	Getenv func(string) string `toml:"-"`

	Providers map[string]Provider `toml:"providers"`
	// Models is keyed by "provider/model".
	Models  map[string]Model `toml:"models"`
	Roles   map[string]Chain `toml:"roles"`
	Network Network          `toml:"network"`
	Sandbox Sandbox          `toml:"sandbox"`
	Store   Store            `toml:"store"`
	Budget  Budget           `toml:"budget"`
}

// Provider adds a provider of models, or overrides fields of a preset.
type Provider struct {
	API       string `toml:"api"`
	BaseURL   string `toml:"base_url"`
	APIKeyEnv string `toml:"api_key_env"`
}

// Model overrides or extends the catalogue. Prices are in dollars per million
// tokens.
type Model struct {
	Context     int      `toml:"context"`
	MaxOutput   int      `toml:"max_output"`
	InputPrice  *float64 `toml:"input_price"`
	OutputPrice *float64 `toml:"output_price"`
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
}
