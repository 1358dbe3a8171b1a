package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"halley/internal/cli/screen"
	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/setup"
)

const modelPart = "model"

// installer finds and installs the heavy parts.
type installer struct {
	missing func(ctx context.Context, cfg *config.Config, part string) (offer string, missing bool)
	install func(ctx context.Context, cfg *config.Config, part string, progress io.Writer) error
	// lacksToolbox starts no program, as missing may, since every script's run pays for it.
	lacksToolbox func(*config.Config) bool
}

var machineInstaller = installer{missing: setup.Missing, install: setup.Install, lacksToolbox: func(cfg *config.Config) bool {
	return runtime.GOOS == "linux" && !sandbox.ToolboxInstalled(cfg)
}}

// offerTools offers what commands need, if anyone is there to accept. A task can
// do much without them, so neither a refusal nor a failure stops it.
func (p *program) offerTools(ctx context.Context, yes bool) error {
	if !yes && !p.canAsk() {
		p.mentionToolbox()
		return nil
	}
	for _, part := range []string{"sandbox", "toolbox"} {
		declined := p.declinedFile(part)
		if _, err := os.Stat(declined); err == nil && !yes {
			continue
		}
		accepted, err := p.offer(ctx, part, yes)
		switch {
		case err != nil && (!accepted || ctx.Err() != nil):
			return cmp.Or(ctx.Err(), err)
		case err != nil:
			p.stderr.Say("The %s was not installed, and the task goes on without it: %v", part, err)
		case !accepted:
			p.stderr.Say("Halley will not ask again. `halley setup %s` installs it.", part)
			if os.MkdirAll(p.cfg.Cache, 0o700) == nil {
				_ = os.WriteFile(declined, nil, 0o600) // At worst the question comes once more.
			}
		}
	}
	return nil
}

// mentionToolbox tells the author of a script why a chart or a PDF may fail.
func (p *program) mentionToolbox() {
	if _, err := os.Stat(p.declinedFile("toolbox")); err == nil || p.json {
		return
	}
	if p.installer.lacksToolbox(p.cfg) {
		p.stderr.Say("The sandbox's toolbox for documents and charts is missing: `halley setup toolbox` installs it.")
	}
}

// declinedFile exists once the user has declined a part.
func (p *program) declinedFile(part string) string {
	return filepath.Join(p.cfg.Cache, "declined-"+part)
}

// offerModel offers the local model. noModel is what to say if there is still
// none afterwards.
func (p *program) offerModel(ctx context.Context, noModel error, yes bool) error {
	if !yes && !p.canAsk() {
		return noModel
	}
	if _, missing := p.installer.missing(ctx, p.cfg, modelPart); !missing {
		return noModel
	}
	p.stderr.Say("%s", noKeyAdvice)
	accepted, err := p.offer(ctx, modelPart, yes)
	if err == nil && !accepted {
		return noModel
	}
	return err
}

const noKeyAdvice = `Halley found no model. It works best with a vendor's key: set ANTHROPIC_API_KEY,
OPENAI_API_KEY, GEMINI_API_KEY or the like. Without one it can run a small model
on this machine, which is free and private, but slow and fit only for simple tasks.`

// offer installs a part if it is missing and the user wants it. Only a refusal,
// or a question that got no reply, is not accepted.
func (p *program) offer(ctx context.Context, part string, yes bool) (accepted bool, err error) {
	offer, missing := p.installer.missing(ctx, p.cfg, part)
	if !missing {
		return true, nil
	}
	p.stderr.Lines([]string{p.stderr.Paint(screen.Strong, screen.Clean(offer))})
	if !yes {
		p.keyboard.Forget()
		accepted, err := p.keyboard.Confirm(ctx, "Install it now?", true)
		if errors.Is(err, io.EOF) {
			return false, context.Canceled
		}
		if !accepted {
			return false, err
		}
	}
	// Given the file itself, the installer can see whether to draw a progress bar.
	return true, p.installer.install(ctx, p.cfg, part, p.stderr.Writer)
}
