package router

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/localmodel"
)

// provider is where requests for a model go.
type provider struct {
	config.NamedProvider
	dialect string
	key     string
	// keyMissing is set only where a request without a key cannot succeed. A
	// gateway or a server of the user's own may need none.
	keyMissing bool
	// found is set for a local server that the settings do not describe.
	found bool
}

func configuredProvider(cfg *config.Config, named config.NamedProvider) *provider {
	p := &provider{NamedProvider: named}
	if named.APIKeyEnv != "" {
		p.key = cfg.Env(named.APIKeyEnv)
	}
	if named.Preset {
		p.dialect = named.Name
		p.keyMissing = p.key == "" && !named.Local && cfg.Providers[named.Name].BaseURL == ""
	}
	return p
}

func serverProvider(server localmodel.Server) *provider {
	return &provider{
		NamedProvider: config.NamedProvider{Name: server.Provider, API: llm.OpenAIChat, BaseURL: server.BaseURL, Local: true},
		dialect:       server.Dialect,
		key:           server.APIKey,
		found:         true,
	}
}

// nearby says that the server is on the user's machine or network, whoever
// pays for its models.
func (p *provider) nearby() bool {
	base, err := url.Parse(p.BaseURL)
	if p.Local || err != nil {
		return p.Local
	}
	address, _ := netip.ParseAddr(base.Hostname())
	return address.IsLoopback() || address.IsPrivate() || strings.EqualFold(base.Hostname(), "localhost")
}

func (p *provider) missingKeyAdvice() string {
	return fmt.Sprintf("%s is not set. Set it to your %s key.", p.APIKeyEnv, p.Name)
}

func (r *Router) configured(name string) *provider {
	if i := slices.IndexFunc(r.providers, func(p *provider) bool { return p.Name == name }); i >= 0 {
		return r.providers[i]
	}
	return nil
}

// reach returns the provider of a model, and starts Halley's own if it is that.
func (r *Router) reach(ctx context.Context, model llm.Model) (*provider, error) {
	if model.Provider == config.OwnProvider {
		server, err := r.local.Start(ctx)
		if err != nil {
			return nil, fmt.Errorf("The local model could not be started: %w", err)
		}
		return serverProvider(server), nil
	}
	if seen, ok := r.lastServed(ctx, model); ok {
		return serverProvider(seen.server), nil
	}
	p := r.configured(model.Provider)
	switch {
	case p == nil:
		return nil, fmt.Errorf("No server offers %s any more. Start it again, or choose another model with --model.", model.Name())
	case p.keyMissing:
		return nil, fmt.Errorf("%s cannot be used: %s", model.Name(), p.missingKeyAdvice())
	}
	return p, nil
}
