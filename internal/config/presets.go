package config

import (
	"cmp"
	"slices"
	"time"

	"halley/internal/llm"
)

// OwnProvider is the provider of the model that Halley downloads and runs itself.
const OwnProvider = "local"

// NamedProvider is a provider with every field filled in.
type NamedProvider struct {
	Name      string
	API       llm.API
	BaseURL   string
	APIKeyEnv string
	Local     bool
	// IdleLimit is 0 unless the file sets it.
	IdleLimit time.Duration
	// Preset providers are known without a line of settings.
	Preset bool
}

// presets are in order of preference.
func presets() []NamedProvider {
	return []NamedProvider{
		{Name: "anthropic", API: llm.Anthropic, BaseURL: "https://api.anthropic.com", APIKeyEnv: "ANTHROPIC_API_KEY"},
		{Name: "openai", API: llm.OpenAIResponses, BaseURL: "https://api.openai.com/v1", APIKeyEnv: "OPENAI_API_KEY"},
		{Name: "gemini", API: llm.Gemini, BaseURL: "https://generativelanguage.googleapis.com", APIKeyEnv: "GEMINI_API_KEY"},
		{Name: "xai", API: llm.OpenAIChat, BaseURL: "https://api.x.ai/v1", APIKeyEnv: "XAI_API_KEY"},
		{Name: "openrouter", API: llm.OpenAIChat, BaseURL: "https://openrouter.ai/api/v1", APIKeyEnv: "OPENROUTER_API_KEY"},
		{Name: "deepseek", API: llm.OpenAIChat, BaseURL: "https://api.deepseek.com/v1", APIKeyEnv: "DEEPSEEK_API_KEY"},
		{Name: "mistral", API: llm.OpenAIChat, BaseURL: "https://api.mistral.ai/v1", APIKeyEnv: "MISTRAL_API_KEY"},
		{Name: "groq", API: llm.OpenAIChat, BaseURL: "https://api.groq.com/openai/v1", APIKeyEnv: "GROQ_API_KEY"},
		{Name: "ollama", API: llm.OpenAIChat, BaseURL: "http://127.0.0.1:11434/v1", APIKeyEnv: "OLLAMA_API_KEY", Local: true},
		{Name: "vllm", API: llm.OpenAIChat, BaseURL: "http://127.0.0.1:8000/v1", APIKeyEnv: "VLLM_API_KEY", Local: true},
	}
}

// AllProviders returns the presets, with the file's overrides, in order of
// preference, and then the file's own providers.
func (c *Config) AllProviders() []NamedProvider {
	all := presets()
	for i := range all {
		all[i].Preset = true
	}
	for _, name := range inFileOrder(c, Key{"providers"}, c.Providers) {
		i := slices.IndexFunc(all, func(p NamedProvider) bool { return p.Name == name })
		if i < 0 {
			i, all = len(all), append(all, NamedProvider{Name: name})
		}
		given, provider := c.Providers[name], &all[i]
		provider.API = cmp.Or(llm.API(given.API), provider.API)
		provider.BaseURL = cmp.Or(given.BaseURL, provider.BaseURL)
		provider.APIKeyEnv = cmp.Or(given.APIKeyEnv, provider.APIKeyEnv)
		provider.IdleLimit = time.Duration(given.IdleSeconds) * time.Second
		if given.Local != nil {
			provider.Local = *given.Local
		}
	}
	return all
}

// ModelNames returns the names under [models], as the file orders them.
func (c *Config) ModelNames() []string { return inFileOrder(c, Key{"models"}, c.Models) }

// RoleNames returns the roles that [roles] may set.
func RoleNames() []string {
	return []string{
		"default", "orchestrator", "research", "coding", "codex_coding", "asset",
		"website_building", "general_purpose", "browser", "fast", "image",
	}
}
