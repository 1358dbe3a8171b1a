package router

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"halley/internal/llm"
	"halley/internal/localmodel"
)

// probeLife lets all the roles of a task or a listing share one look at the
// local ports.
const probeLife = time.Second

// sightings is what has been seen of the user's local servers.
type sightings struct {
	mu      sync.Mutex
	probed  time.Time
	servers []localmodel.Server
	// byModel outlives a look that finds nothing, which a busy server can cause.
	byModel map[string]sighting
}

type sighting struct {
	server localmodel.Server
	model  llm.Model
}

// running returns the user's local servers. Their ports are left alone if the
// user has set a key or a role.
func (r *Router) running(ctx context.Context) []localmodel.Server {
	if len(r.cfg.Roles) > 0 || len(r.vendors()) > 0 {
		return nil
	}
	s := &r.sightings
	s.mu.Lock()
	servers, fresh := s.servers, time.Since(s.probed) < probeLife
	s.mu.Unlock()
	if fresh {
		return servers
	}
	servers = r.local.Running(ctx)
	if ctx.Err() != nil {
		return servers
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers, s.probed = servers, time.Now()
	for _, server := range slices.Backward(servers) {
		for _, model := range server.Models {
			s.byModel[model.Name()] = sighting{server, model}
		}
	}
	return servers
}

// served looks anew for a model on the user's local servers, unless the
// settings give its provider an address.
func (r *Router) served(ctx context.Context, name string) (sighting, bool) {
	providerName, _, _ := strings.Cut(name, "/")
	if r.addressed(providerName) {
		return sighting{}, false
	}
	r.running(ctx)
	return r.sightings.of(name)
}

// lastServed is served, but content with an earlier look, as each step must be.
func (r *Router) lastServed(ctx context.Context, model llm.Model) (sighting, bool) {
	if seen, ok := r.sightings.of(model.Name()); ok && !r.addressed(model.Provider) {
		return seen, true
	}
	return r.served(ctx, model.Name())
}

func (r *Router) addressed(providerName string) bool {
	p := r.configured(providerName)
	return p != nil && (!p.Local || r.cfg.Providers[p.Name].BaseURL != "")
}

func (s *sightings) of(name string) (sighting, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, ok := s.byModel[name]
	return seen, ok
}
