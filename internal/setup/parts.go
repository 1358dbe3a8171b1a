package setup

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"halley/internal/config"
	"halley/internal/localmodel"
	"halley/internal/sandbox"
)

// part is something that is installed on first use.
type part struct {
	name string
	// offer is empty if there is nothing that install could add. It is fast.
	offer   func(context.Context, *config.Config) string
	install func(context.Context, *config.Config, io.Writer) error
}

func parts() []part {
	return []part{
		{"sandbox", offerSandbox, installSandbox},
		{"toolbox", offerToolbox, installToolbox},
		{"model", offerModel, installModel},
	}
}

// Parts returns the names of the parts, in the order to install them.
func Parts() []string {
	var names []string
	for _, p := range parts() {
		names = append(names, p.name)
	}
	return names
}

// Missing says what Install would add, and its size. It uses no network. A
// part that this machine cannot have is not missing; Install and Doctor say why.
func Missing(ctx context.Context, cfg *config.Config, name string) (offer string, missing bool) {
	if i := slices.Index(Parts(), name); i >= 0 {
		offer = parts()[i].offer(ctx, cfg)
	}
	return offer, offer != ""
}

// Install installs what a part lacks, and says so on progress. An unknown part
// is a *config.Error.
func Install(ctx context.Context, cfg *config.Config, name string, progress io.Writer) error {
	i := slices.Index(Parts(), name)
	if i < 0 {
		return &config.Error{Message: fmt.Sprintf("%q is not a part that can be installed. %s", name, config.Suggest(name, Parts()))}
	}
	return parts()[i].install(ctx, cfg, progress)
}

func lacksBubblewrap() bool {
	_, err := exec.LookPath("bwrap")
	return runtime.GOOS == "linux" && err != nil
}

func offerSandbox(context.Context, *config.Config) string {
	if !lacksBubblewrap() {
		return ""
	}
	return "Commands run in a sandbox, which needs the system package bubblewrap (under 1 MB)."
}

func installSandbox(ctx context.Context, cfg *config.Config, progress io.Writer) error {
	if lacksBubblewrap() {
		if err := newApt(cfg, progress).install(ctx, "bubblewrap"); err != nil {
			return err
		}
	}
	return sandbox.Check(ctx, cfg)
}

func offerToolbox(ctx context.Context, cfg *config.Config) string {
	if runtime.GOOS != "linux" {
		return ""
	}
	var wanted []string
	if !sandbox.ToolboxInstalled(cfg) {
		wanted = append(wanted, "Python libraries such as pandas and matplotlib (about 250 MB)")
	}
	if packages := sandbox.MissingPackages(ctx, cfg); len(packages) > 0 {
		wanted = append(wanted, "the system packages "+strings.Join(packages, ", ")+" (up to 700 MB with all that they need)")
	}
	if len(wanted) == 0 {
		return ""
	}
	return "The sandbox's toolbox lacks " + strings.Join(wanted, ", and ") + "."
}

// installToolbox installs the libraries even if the system packages cannot be
// had, since most tasks need only those.
func installToolbox(ctx context.Context, cfg *config.Config, progress io.Writer) error {
	var lacking error
	if packages := sandbox.MissingPackages(ctx, cfg); runtime.GOOS == "linux" && len(packages) > 0 {
		lacking = newApt(cfg, progress).install(ctx, packages...)
	}
	if err := sandbox.InstallToolbox(ctx, cfg, progress); err != nil {
		return err
	}
	if lacking != nil {
		return fmt.Errorf("Python's libraries are installed, but not the rest of the toolbox. %w", lacking)
	}
	return nil
}

func offerModel(_ context.Context, cfg *config.Config) string {
	offer, _ := localmodel.New(cfg).Offer()
	if offer == "" {
		return ""
	}
	return "To run a model on this machine, Halley downloads " + offer + "."
}

func installModel(ctx context.Context, cfg *config.Config, progress io.Writer) error {
	return localmodel.New(cfg).Install(ctx, progress)
}
