package config

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"halley/internal/llm"
)

const (
	minContext = 1024
	maxTokens  = 100_000_000

	maxIdleSeconds = 24 * 60 * 60

	digits    = "0123456789"
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	uppercase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	wordBytes = lowercase + uppercase + digits + "_"
)

// CheckModels checks [providers], [models] and [roles], which Load also does.
func (c *Config) CheckModels() error {
	names := []string{OwnProvider}
	for _, provider := range c.AllProviders() {
		if err := c.checkProvider(provider); err != nil {
			return err
		}
		names = append(names, provider.Name)
	}
	for _, name := range c.ModelNames() {
		key := Key{"models", name}
		if err := cmp.Or(c.checkModelName(key, name, names), c.checkModel(key, c.Models[name])); err != nil {
			return err
		}
	}
	for _, role := range inFileOrder(c, Key{"roles"}, c.Roles) {
		key := Key{"roles", role}
		if !slices.Contains(RoleNames(), role) {
			return c.ErrorAt(key, "%q is not a role. %s", role, Suggest(role, RoleNames()))
		}
		if len(c.Roles[role]) == 0 {
			return c.ErrorAt(key, "%s is an empty list. Name a model, or remove the line.", key)
		}
		for _, name := range c.Roles[role] {
			if err := c.checkModelName(key.with(name), name, names); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) checkProvider(provider NamedProvider) error {
	key := Key{"providers", provider.Name}
	apis := []string{string(llm.OpenAIChat), string(llm.OpenAIResponses), string(llm.Anthropic), string(llm.Gemini)}
	switch {
	case provider.Name == OwnProvider:
		return c.ErrorAt(key, "the name %q belongs to the model that Halley runs itself. Give this provider another name.", OwnProvider)
	case !isBareKey(provider.Name):
		return c.ErrorAt(key, "a provider's name may hold only letters, digits, - and _. Rename %q.", provider.Name)
	case provider.API == "":
		return c.ErrorAt(key, `%s needs an api. Most servers speak api = "openai-chat".`, key)
	case !slices.Contains(apis, string(provider.API)):
		return c.ErrorAt(key.with("api"), "%q is not an api that Halley speaks. %s", provider.API, Suggest(string(provider.API), apis))
	case provider.BaseURL == "":
		return c.ErrorAt(key, `%s needs a base_url, such as "http://127.0.0.1:8080/v1".`, key)
	case provider.APIKeyEnv != "" && !isVariableName(provider.APIKeyEnv):
		return c.ErrorAt(key.with("api_key_env"), `%s takes the name of an environment variable, such as "LAB_KEY", with no $. `+
			"If this is the key itself, move it out of this file and into that variable.", key.with("api_key_env"))
	}
	idle := c.Providers[provider.Name].IdleSeconds
	if c.given(key.with("idle_seconds"), idle != 0) && (idle < 1 || idle > maxIdleSeconds) {
		return c.ErrorAt(key.with("idle_seconds"), "idle_seconds must be from 1 to %d.", maxIdleSeconds)
	}
	return c.checkBaseURL(key.with("base_url"), provider.BaseURL)
}

func (c *Config) checkBaseURL(key Key, text string) error {
	address, ok := parseURL(text, "http", "https")
	if !ok {
		return c.ErrorAt(key, `%s must be a URL that begins with http:// or https://, such as "http://127.0.0.1:8080/v1".`, key)
	}
	if address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return c.ErrorAt(key, "%s may hold no password, ? or #. Give a key through api_key_env.", key)
	}
	for _, route := range []string{"/chat/completions", "/responses", "/messages"} {
		if strings.HasSuffix(strings.TrimRight(address.Path, "/"), route) {
			return c.ErrorAt(key, "%s must stop before %s, which Halley adds itself.", key, route)
		}
	}
	return nil
}

func parseURL(text string, schemes ...string) (*url.URL, bool) {
	address, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, address.Scheme) || address.Hostname() == "" {
		return nil, false
	}
	return address, address.Port() == "" || isPort(address.Port())
}

// SplitModelName splits "provider/model". The model's id may hold more slashes.
func SplitModelName(name string) (provider, id string, err error) {
	provider, id, _ = strings.Cut(name, "/")
	if provider == "" || id == "" || strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(id) != id {
		return "", "", fmt.Errorf(`%q is not a model's name. Write provider/model, as "halley models" lists them.`, name)
	}
	return provider, id, nil
}

func (c *Config) checkModelName(key Key, name string, providers []string) error {
	provider, _, err := SplitModelName(name)
	if err != nil {
		return c.ErrorAt(key, "%v", err)
	}
	if !slices.Contains(providers, provider) {
		return c.ErrorAt(key, "%q names the provider %q, which is not built in and has no [%s]. %s",
			name, provider, Key{"providers", provider}, Suggest(provider, providers))
	}
	return nil
}

func (c *Config) checkModel(key Key, model Model) error {
	switch {
	case c.given(key.with("context"), model.Context != 0) && (model.Context < minContext || model.Context > maxTokens):
		return c.ErrorAt(key.with("context"), "context counts tokens, and must be from %d to %d. A 32K window is 32768.", minContext, maxTokens)
	case c.given(key.with("max_output"), model.MaxOutput != 0) && (model.MaxOutput < 1 || model.MaxOutput > cmp.Or(model.Context, maxTokens)):
		return c.ErrorAt(key.with("max_output"), "max_output counts tokens, and must be from 1 to %d.", cmp.Or(model.Context, maxTokens))
	}
	prices := map[string]*float64{
		"input_price": model.InputPrice, "output_price": model.OutputPrice,
		"cache_read_price": model.CacheReadPrice, "cache_write_price": model.CacheWritePrice,
	}
	for _, name := range inFileOrder(c, key, prices) {
		if price := prices[name]; price != nil && *price < 0 {
			return c.ErrorAt(key.with(name), "%s is in dollars per million tokens, and must be 0 or more.", name)
		}
	}
	return nil
}

// given tells a zero that the user wrote from one that means the default.
func (c *Config) given(key Key, nonzero bool) bool {
	return nonzero || c.lines[key.String()] > 0
}

// isVariableName is false for what is surely a key too: several vendors' keys
// are valid names, but long and random as no name is.
func isVariableName(name string) bool {
	if !holdsOnly(name, wordBytes) || strings.ContainsAny(name[:1], digits) {
		return false
	}
	if len(name) >= 28 && strings.ContainsAny(name, lowercase) && strings.ContainsAny(name, uppercase) {
		return false
	}
	for word := range strings.SplitSeq(name, "_") {
		if len(word) >= 20 && strings.ContainsAny(word, digits) {
			return false
		}
	}
	return true
}

func isBareKey(name string) bool { return holdsOnly(name, wordBytes+"-") }

func holdsOnly(text, allowed string) bool { return text != "" && strings.Trim(text, allowed) == "" }
