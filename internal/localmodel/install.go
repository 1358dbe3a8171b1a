package localmodel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"halley/internal/config"
)

// Offer says what Install would download, without using the network. It is
// empty if nothing is missing, and an error if no model can be had here.
func (m *Manager) Offer() (string, error) {
	var parts []string
	if _, ok := m.downloaded(); !ok {
		candidates, err := m.candidates()
		if err != nil {
			return "", err
		}
		first, largest := candidates[0], int64(0)
		for _, c := range candidates[1:] {
			largest = max(largest, c.size())
		}
		text := fmt.Sprintf("the open-weights model %s (%s", first.id, bytesText(first.size()))
		if largest > 0 {
			text += "; if it cannot be had, the next best, of up to " + bytesText(largest)
		}
		parts = append(parts, text+")")
	}
	if m.program() == "" {
		parts = append(parts, "llama.cpp's llama-server ("+m.programSize()+")")
	}
	return strings.Join(parts, " and "), nil
}

// Install gets llama-server, and the best model that fits this machine and can
// be downloaded. After an interruption it goes on where it stopped.
func (m *Manager) Install(ctx context.Context, progress io.Writer) error {
	unlock, err := m.lock(ctx, progress)
	if err != nil {
		return err
	}
	defer unlock()
	downloads, err := newDownloader(m.cfg, progress)
	if err != nil {
		return err
	}
	defer downloads.client.CloseIdleConnections()

	var candidates []candidate
	if _, ok := m.downloaded(); !ok {
		if candidates, err = m.candidates(); err != nil {
			return err
		}
	}
	if m.program() == "" {
		if err := m.installProgram(ctx, downloads); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	if err := m.installFirst(ctx, downloads, candidates); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// lock keeps two installs from writing the same files.
func (m *Manager) lock(ctx context.Context, progress io.Writer) (unlock func(), err error) {
	if err := os.MkdirAll(m.cfg.Cache, 0o755); err != nil {
		return nil, fmt.Errorf("Cannot make the folder for downloads: %w. Set XDG_CACHE_HOME to a folder that you can write to.", err)
	}
	lock := flock.New(filepath.Join(m.cfg.Cache, "models.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintln(progress, "Waiting for another Halley that is installing the model.")
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	return func() { _ = lock.Unlock() }, err
}

// installFirst moves down the list only past what cannot be had. A connection
// that breaks is no reason to settle for a worse model.
func (m *Manager) installFirst(ctx context.Context, downloads downloader, candidates []candidate) error {
	hub, err := m.baseURL("HF_ENDPOINT", "https://huggingface.co")
	if err != nil {
		return err
	}
	var last error
	for _, c := range candidates {
		fmt.Fprintf(downloads.progress, "Downloading %s from %s (%s).\n", c.id, c.repository, bytesText(c.size()))
		last = m.installModel(ctx, downloads, hub, c)
		if last == nil {
			fmt.Fprintf(downloads.progress, "Installed %s in %s.\n", c.model().Name(), m.weights(c.choice))
			return nil
		}
		if _, ok := errors.AsType[*unavailableError](last); !ok || ctx.Err() != nil {
			return fmt.Errorf(`The download of %s stopped: %w. What has arrived is kept: run "halley setup model" to go on. `+
				"HF_ENDPOINT can name a mirror of Hugging Face.", c.id, last)
		}
		fmt.Fprintf(downloads.progress, "  Passed over: %v.\n", last)
	}
	return fmt.Errorf("No local model could be installed; for the last one, %w. "+
		"Set HF_ENDPOINT to a mirror of Hugging Face, start Ollama or another local server, or set a vendor's key.", last)
}

func (m *Manager) baseURL(variable, usual string) (string, error) {
	address := strings.TrimRight(cmp.Or(m.cfg.Env(variable), usual), "/")
	if !isHTTP(address) {
		return "", &config.Error{Message: variable + " must be a URL that begins with https:// or http://."}
	}
	return address, nil
}

func (m *Manager) installModel(ctx context.Context, downloads downloader, hub string, c candidate) error {
	weights := m.weights(c.choice)
	staging := filepath.Join(filepath.Dir(weights), "incoming", c.revision)
	if err := m.checkRoom(staging, c.source); err != nil {
		return err
	}
	var convert converter
	for i, file := range c.files {
		// The converter is made ready once the first, small file shows that the
		// source answers, and before gigabytes are spent on it.
		if i == 1 && c.preTokenizer != "" {
			var err error
			if convert, err = m.newConverter(ctx, staging, downloads.progress); err != nil {
				return err
			}
		}
		address := hub + "/" + c.repository + "/resolve/" + c.revision + "/" + file.name
		if err := downloads.fetch(ctx, address, filepath.Join(staging, file.name), file); err != nil {
			return err
		}
	}
	made := filepath.Join(staging, c.files[0].name)
	if c.preTokenizer != "" {
		fmt.Fprintln(downloads.progress, "  Converting it to GGUF, which takes a minute or two.")
		made = filepath.Join(staging, "converted.gguf")
		if err := convert.run(ctx, made, c.preTokenizer); err != nil {
			return err
		}
	}
	if err := os.Rename(made, weights); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Dir(staging))
}

func (m *Manager) checkRoom(staging string, s source) error {
	need := s.size()
	if s.preTokenizer != "" {
		// Sixteen bits a weight become eight and a half, and then there are the
		// converter's own libraries.
		need += s.size() * 6 / 10
	}
	for _, file := range s.files {
		path := filepath.Join(staging, file.name)
		need -= sizeOf(path) + sizeOf(path+".part")
	}
	if free, err := m.freeDisk(staging); err == nil && free < need {
		return unavailable("it needs %s in %s, where %s is free", bytesText(need), m.cfg.Cache, bytesText(free))
	}
	return nil
}
