package llm

// Model is one model of one provider, with its limits and prices.
type Model struct {
	Provider string `json:"provider"`
	// ID is the provider's name for it, which may itself hold slashes.
	ID        string `json:"id"`
	Context   int    `json:"context"`
	MaxOutput int    `json:"max_output"`
	Vision    bool   `json:"vision"`
	Reasoning bool   `json:"reasoning"`
	// Local models run on the user's own machine or network.
	Local bool `json:"local"`
	// Small models get short prompts and few tools.
	Small  bool   `json:"small"`
	Prices Prices `json:"prices"`
}

// Name is "provider/model", as users write it. It is also the origin of the
// model's raw blocks.
func (m Model) Name() string { return m.Provider + "/" + m.ID }

// Prices are in dollars per million tokens.
type Prices struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	// Estimated marks a high default that stands for an unknown price.
	Estimated bool `json:"estimated,omitempty"`
}
