package router

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/localmodel"
)

// Local is the models that need no key.
type Local interface {
	// Running finds the servers that the user already runs.
	Running(ctx context.Context) []localmodel.Server
	// Installed is Halley's own model, if it has been downloaded.
	Installed() (llm.Model, bool)
	// Start runs Halley's own model, unless it is running.
	Start(ctx context.Context) (localmodel.Server, error)
}

// Router is safe for concurrent use. A process has one, so that all its tasks
// share each provider's limits.
type Router struct {
	cfg       *config.Config
	local     Local
	providers []*provider
	transport func() (http.RoundTripper, error)
	health    health
	sightings sightings

	mu       sync.Mutex
	limiters map[string]*limiter
	clients  map[provider]llm.Client
}

// New reads no file and opens no connection.
func New(cfg *config.Config, local Local) *Router {
	r := &Router{cfg: cfg, local: local, limiters: map[string]*limiter{}, clients: map[provider]llm.Client{}}
	r.sightings.byModel = map[string]sighting{}
	r.transport = sync.OnceValues(func() (http.RoundTripper, error) { return newTransport(cfg) })
	for _, named := range cfg.AllProviders() {
		r.providers = append(r.providers, configuredProvider(cfg, named))
	}
	return r
}

// KeyVariables names, in sorted order, the environment variables that may hold
// a provider's key.
func KeyVariables(cfg *config.Config) []string {
	var names []string
	for _, provider := range cfg.AllProviders() {
		if provider.APIKeyEnv != "" {
			names = append(names, provider.APIKeyEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Router) limiter(provider string) *limiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters[provider] == nil {
		r.limiters[provider] = newLimiter()
	}
	return r.limiters[provider]
}
