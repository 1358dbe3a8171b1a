package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"halley/internal/config"
	"halley/internal/llm"
)

// lineup is the models that one vendor's key brings.
type lineup struct{ main, spare, fast string }

func lineupOf(vendor string) (lineup, bool) {
	models, ok := map[string]lineup{
		"anthropic":  {"claude-sonnet-5-5", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"},
		"openai":     {"gpt-6.1-sol", "gpt-6-sol", "gpt-6-luna"},
		"gemini":     {"gemini-4-argon", "gemini-3.8-flash", "gemini-3.8-flash"},
		"xai":        {"grok-4.5", "grok-4.3", "grok-4.3"},
		"openrouter": {"anthropic/claude-sonnet-5.5", "openai/gpt-6.1-sol", "anthropic/claude-haiku-4.5"},
		"deepseek":   {"deepseek-v4-pro", "deepseek-v4-flash", "deepseek-v4-flash"},
		"mistral":    {"mistral-large-latest", "mistral-medium-latest", "mistral-small-latest"},
		"groq":       {"openai/gpt-oss-120b", "openai/gpt-oss-20b", "openai/gpt-oss-20b"},
	}[vendor]
	return models, ok
}

// Chain returns the models for a role, in order of fallback. A pin,
// "provider/model", is the whole chain. A bad pin or a role whose models all
// lack their key is a *config.Error, and having no model at all a *NoModelError.
func (r *Router) Chain(ctx context.Context, role, pin string) ([]llm.Model, error) {
	if !slices.Contains(config.RoleNames(), role) {
		return nil, fmt.Errorf("%q is not a role", role)
	}
	if pin = strings.TrimSpace(pin); pin != "" {
		model, err := r.resolve(ctx, pin)
		if err != nil {
			return nil, &config.Error{Message: err.Error()}
		}
		return []llm.Model{model}, nil
	}
	if set, ok := r.settingFor(role); ok {
		return r.setChain(ctx, set)
	}
	if chain := r.vendorChain(role); len(chain) > 0 {
		return chain, nil
	}
	if chain := r.keylessChain(ctx); len(chain) > 0 {
		return chain, nil
	}
	return nil, r.noModel()
}

// settingFor returns the key of [roles] that covers a role.
func (r *Router) settingFor(role string) (string, bool) {
	candidates := []string{role, "default"}
	if role == "website_building" {
		candidates = []string{role, "coding", "default"}
	}
	for _, candidate := range candidates {
		if len(r.cfg.Roles[candidate]) > 0 {
			return candidate, true
		}
	}
	return "", false
}

// setChain passes over the models that cannot be used, if any other can.
func (r *Router) setChain(ctx context.Context, role string) ([]llm.Model, error) {
	var chain []llm.Model
	var first error
	for _, name := range r.cfg.Roles[role] {
		if model, err := r.resolve(ctx, name); err == nil {
			chain = append(chain, model)
		} else if first == nil {
			first = r.cfg.ErrorAt(config.Key{"roles", role, name}, "%v", err)
		}
	}
	if len(chain) == 0 {
		return nil, first
	}
	return distinct(chain), nil
}

// vendors returns the presets that have a key, in order of preference.
func (r *Router) vendors() []*provider {
	return slices.DeleteFunc(slices.Clone(r.providers), func(p *provider) bool {
		_, vendor := lineupOf(p.Name)
		return !vendor || p.key == ""
	})
}

// vendorChain puts each vendor's first choice before any second one, since a
// vendor's models tend to fail together.
func (r *Router) vendorChain(role string) []llm.Model {
	vendors := r.vendors()
	if role == "codex_coding" {
		vendors = preferring(vendors, func(p *provider) bool { return p.Name == "openai" })
	}
	var first, second []llm.Model
	for _, vendor := range vendors {
		ids, _ := lineupOf(vendor.Name)
		if role == "fast" {
			ids.main, ids.spare = ids.fast, ids.main
		}
		first, second = append(first, r.describe(vendor, ids.main)), append(second, r.describe(vendor, ids.spare))
	}
	chain := append(first, second...)
	if role == "browser" || role == "asset" || role == "image" {
		chain = preferring(chain, func(m llm.Model) bool { return m.Vision })
	}
	return chain
}

// keylessChain takes the first of these that has a model: the user's own
// providers as the settings name them, a running server, and Halley's own.
func (r *Router) keylessChain(ctx context.Context) []llm.Model {
	var named []llm.Model
	for _, name := range r.namesInSettings() {
		if model, err := r.resolve(ctx, name); err == nil {
			named = append(named, model)
		}
	}
	if len(named) > 0 {
		return distinct(named)
	}
	var served []llm.Model
	for _, server := range r.running(ctx) {
		if len(server.Models) > 0 {
			served = append(served, r.withSettings(server.Models[0], llm.OpenAIChat))
		}
	}
	if len(served) > 0 {
		return distinct(served)
	}
	if own, ok := r.local.Installed(); ok {
		return []llm.Model{r.withSettings(own, llm.OpenAIChat)}
	}
	return nil
}

// namesInSettings returns the models of [roles], then those of [models].
func (r *Router) namesInSettings() []string {
	var names []string
	for _, role := range config.RoleNames() {
		names = append(names, r.cfg.Roles[role]...)
	}
	return append(names, r.cfg.ModelNames()...)
}

// resolve turns a name into a model that can be used, or says why it cannot.
func (r *Router) resolve(ctx context.Context, name string) (llm.Model, error) {
	providerName, id, err := config.SplitModelName(name)
	if err != nil {
		return llm.Model{}, err
	}
	if providerName == config.OwnProvider {
		return r.resolveOwn(name)
	}
	if seen, ok := r.served(ctx, name); ok {
		return r.withSettings(seen.model, llm.OpenAIChat), nil
	}
	p := r.configured(providerName)
	if p == nil {
		names := []string{config.OwnProvider}
		for _, p := range r.providers {
			names = append(names, p.Name)
		}
		return llm.Model{}, fmt.Errorf("%q names the provider %q, which is not built in and is not in %s. %s",
			name, providerName, r.cfg.File(), config.Suggest(providerName, names))
	}
	if p.keyMissing {
		return llm.Model{}, fmt.Errorf("%s cannot be used: %s", name, p.missingKeyAdvice())
	}
	return r.describe(p, id), nil
}

func (r *Router) resolveOwn(name string) (llm.Model, error) {
	own, ok := r.local.Installed()
	if !ok {
		return llm.Model{}, errors.New(name + ` is not installed. Run "halley setup model".`)
	}
	if own.Name() != name {
		return llm.Model{}, fmt.Errorf("%s is not installed. The local model is %s.", name, own.Name())
	}
	return r.withSettings(own, llm.OpenAIChat), nil
}

func (r *Router) noModel() error {
	var variables []string
	for _, p := range r.providers {
		if _, vendor := lineupOf(p.Name); vendor {
			variables = append(variables, p.APIKeyEnv)
		} else if _, given := r.cfg.Providers[p.Name]; given {
			return r.cfg.ErrorAt(config.Key{"providers", p.Name},
				`no model of this provider is named. Add [roles], and below it default = "%s/MODEL".`, p.Name)
		}
	}
	return &NoModelError{Message: "Halley has no model to work with. Set one of " + strings.Join(variables, ", ") +
		`; or start Ollama, LM Studio, vLLM or llama-server; or run "halley setup model" to download a local model.`}
}

// preferring moves the items that pass to the front, and keeps their order.
func preferring[T any](items []T, passes func(T) bool) []T {
	var front, back []T
	for _, item := range items {
		if passes(item) {
			front = append(front, item)
		} else {
			back = append(back, item)
		}
	}
	return append(front, back...)
}

func distinct(models []llm.Model) []llm.Model {
	seen := map[string]bool{}
	return slices.DeleteFunc(models, func(model llm.Model) bool {
		repeated := seen[model.Name()]
		seen[model.Name()] = true
		return repeated
	})
}
