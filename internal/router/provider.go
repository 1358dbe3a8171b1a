package router

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/localmodel"
)

// probeLife lets the agents of a task share one look at the local ports.
const probeLife = 5 * time.Second

// provider is where requests for a model go.
type provider struct {
	config.NamedProvider
	dialect string
	key     string
	// keyMissing is set only where a request without a key cannot succeed. A
	// gateway or a server of the user's own may need none.
	keyMissing bool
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

// running returns the user's local servers. Their ports are left alone if the
// user has chosen models in any other way.
func (r *Router) running(ctx context.Context) []localmodel.Server {
	if len(r.cfg.Roles) > 0 || len(r.vendors()) > 0 {
		return nil
	}
	r.mu.Lock()
	servers, fresh := r.servers, time.Since(r.probed) < probeLife
	r.mu.Unlock()
	if fresh {
		return servers
	}
	servers = r.local.Running(ctx)
	if len(servers) > 0 {
		r.mu.Lock()
		r.servers, r.probed = servers, time.Now()
		r.mu.Unlock()
	}
	return servers
}

// served finds a model on the user's local servers, unless the settings give
// its provider an address. The last look is enough: a busy server may well
// miss a new one.
func (r *Router) served(ctx context.Context, name string) (localmodel.Server, llm.Model, bool) {
	providerName, _, _ := strings.Cut(name, "/")
	if p := r.configured(providerName); p != nil && (!p.Local || r.cfg.Providers[p.Name].BaseURL != "") {
		return localmodel.Server{}, llm.Model{}, false
	}
	r.mu.Lock()
	known := r.servers
	r.mu.Unlock()
	if server, model, ok := findServed(known, name); ok {
		return server, model, true
	}
	return findServed(r.running(ctx), name)
}

func findServed(servers []localmodel.Server, name string) (localmodel.Server, llm.Model, bool) {
	for _, server := range servers {
		if i := slices.IndexFunc(server.Models, func(m llm.Model) bool { return m.Name() == name }); i >= 0 {
			return server, server.Models[i], true
		}
	}
	return localmodel.Server{}, llm.Model{}, false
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
	if server, _, ok := r.served(ctx, model.Name()); ok {
		return serverProvider(server), nil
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
