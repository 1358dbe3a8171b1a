package setup

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"halley/internal/config"
	"halley/internal/egress"
	"halley/internal/localmodel"
	"halley/internal/router"
	"halley/internal/sandbox"
	"halley/internal/store"
)

const (
	checkLimit = 15 * time.Second
	// leastFreeDisk is room for the log and a task's files.
	leastFreeDisk = 500_000_000
)

// Finding is how one thing that Halley needs stands.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Mend says what to do, unless Detail does.
	Mend string `json:"mend,omitempty"`
}

// Doctor checks everything that a task needs. It calls no model and no vendor.
func Doctor(ctx context.Context, cfg *config.Config) []Finding {
	return diagnose(ctx, cfg, egress.CheckResolver)
}

func diagnose(ctx context.Context, cfg *config.Config, resolver resolverCheck) []Finding {
	checks := []struct {
		name  string
		check func(context.Context, *config.Config) Finding
	}{
		{"settings", checkSettings}, {"models", checkModels}, {"sandbox", checkSandbox},
		{"toolbox", checkToolbox}, {"network", resolver.checkNetwork}, {"store", checkStore}, {"disk", checkDisk},
	}
	var findings []Finding
	for _, c := range checks {
		limited, cancel := context.WithTimeout(ctx, checkLimit)
		finding := c.check(limited, cfg)
		cancel()
		finding.Name = c.name
		findings = append(findings, finding)
	}
	return findings
}

func good(format string, args ...any) Finding {
	return Finding{OK: true, Detail: fmt.Sprintf(format, args...)}
}

// checkSettings has only the variables left to check, since the file was loaded.
func checkSettings(_ context.Context, cfg *config.Config) Finding {
	if err := localmodel.New(cfg).CheckSettings(); err != nil {
		return Finding{Detail: err.Error()}
	}
	if _, err := os.Stat(cfg.File()); err != nil {
		return good("The defaults are in use; there is no %s.", cfg.File())
	}
	return good("%s is valid.", cfg.File())
}

func checkModels(ctx context.Context, cfg *config.Config) Finding {
	local := localmodel.New(cfg)
	listing, err := router.New(cfg, local).Models(ctx)
	if err != nil {
		finding := Finding{Detail: err.Error()}
		if _, cannot := local.Offer(); cannot != nil {
			finding.Mend = cannot.Error()
		}
		return finding
	}
	if len(listing.Warnings) > 0 {
		return Finding{Detail: strings.Join(listing.Warnings, " ")}
	}
	finding := good("Tasks run on %s.", listing.Roles["orchestrator"][0])
	var keys []string
	for _, name := range router.KeyVariables(cfg) {
		if cfg.Env(name) != "" {
			keys = append(keys, name)
		}
	}
	if len(keys) > 0 {
		finding.Detail += " Keys set, and not tried: " + strings.Join(keys, ", ") + "."
	}
	for _, model := range listing.Models {
		if model.Name() == listing.Roles["orchestrator"][0] && model.Small {
			finding.Detail += fmt.Sprintf(" It is a small model, with a window of %d tokens, fit only for simple tasks.", model.Context)
		}
	}
	return finding
}

func checkSandbox(ctx context.Context, cfg *config.Config) Finding {
	if err := sandbox.Check(ctx, cfg); err != nil {
		return Finding{Detail: err.Error()}
	}
	return good("bubblewrap isolates commands.")
}

func checkToolbox(ctx context.Context, cfg *config.Config) Finding {
	if runtime.GOOS != "linux" {
		return Finding{Detail: "The toolbox belongs to the sandbox, which needs Linux."}
	}
	if offer := offerToolbox(ctx, cfg); offer != "" {
		return Finding{Detail: offer, Mend: "Run `halley setup toolbox`."}
	}
	return good("Python with its libraries, Node.js, ffmpeg, sqlite3 and git are there.")
}

// resolverCheck reports if names resolve to addresses that the guard refuses.
type resolverCheck func(context.Context, *config.Config) error

func (resolver resolverCheck) checkNetwork(ctx context.Context, cfg *config.Config) Finding {
	if err := resolver(ctx, cfg); err != nil {
		return Finding{Detail: err.Error()}
	}
	return good("No VPN was found to be in the way of the address guard. No site was tried.")
}

func checkStore(ctx context.Context, cfg *config.Config) Finding {
	kind, mend := "SQLite in "+cfg.Home, "Set HALLEY_HOME to a folder that you can write to."
	if cfg.Store.URL != "" {
		kind, mend = "PostgreSQL", "Check store.url in "+cfg.File()+", and that the database is running."
	}
	db, err := store.Open(ctx, cfg)
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return Finding{Detail: err.Error(), Mend: mend}
	}
	return good("%s.", kind)
}

func checkDisk(_ context.Context, cfg *config.Config) Finding {
	free, err := localmodel.FreeDisk(cfg.Home)
	if err != nil {
		return Finding{Detail: fmt.Sprintf("The free space for %s is unknown: %v.", cfg.Home, err)}
	}
	return judgeDisk(cfg.Home, free)
}

func judgeDisk(home string, free int64) Finding {
	finding := good("%s is free for %s.", humanize.Bytes(uint64(free)), home)
	if free < leastFreeDisk {
		finding.OK, finding.Mend = false, "Free some space. `halley rm ID` deletes a task and its files."
	}
	return finding
}
