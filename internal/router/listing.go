package router

import (
	"context"
	"slices"

	"halley/internal/config"
	"halley/internal/llm"
)

// Listing is what "halley models" shows.
type Listing struct {
	// Roles gives the names of each role's models, in order of fallback.
	Roles map[string][]string `json:"roles"`
	// Models are all that can be used now, those of the roles first.
	Models []llm.Model `json:"models"`
	// Warnings name the models of [roles] that are passed over, and why.
	Warnings []string `json:"warnings,omitempty"`
}

// Models lists the roles and the models. It fails as Chain does.
func (r *Router) Models(ctx context.Context) (Listing, error) {
	listing := Listing{Roles: map[string][]string{}}
	for _, role := range config.RoleNames() {
		chain, err := r.Chain(ctx, role, "")
		if err != nil {
			return Listing{}, err
		}
		for _, model := range chain {
			listing.Roles[role] = append(listing.Roles[role], model.Name())
		}
		listing.Models = append(listing.Models, chain...)
		for _, name := range r.cfg.Roles[role] {
			if _, err := r.resolve(ctx, name); err != nil && !slices.Contains(listing.Warnings, err.Error()) {
				listing.Warnings = append(listing.Warnings, err.Error())
			}
		}
	}
	listing.Models = distinct(append(listing.Models, r.usable(ctx)...))
	return listing, nil
}

func (r *Router) usable(ctx context.Context) []llm.Model {
	var models []llm.Model
	for _, name := range r.cfg.ModelNames() {
		if model, err := r.resolve(ctx, name); err == nil {
			models = append(models, model)
		}
	}
	for _, vendor := range r.vendors() {
		for _, model := range catalogue() {
			if model.Provider == vendor.Name {
				models = append(models, r.describe(vendor, model.ID))
			}
		}
	}
	for _, server := range r.running(ctx) {
		for _, model := range server.Models {
			models = append(models, r.withSettings(model, llm.OpenAIChat))
		}
	}
	if own, ok := r.local.Installed(); ok {
		models = append(models, r.withSettings(own, llm.OpenAIChat))
	}
	return models
}
