package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// Restore fills the empty workspace of one task from a checkpoint of another.
// It also gives it the other's blobs, which a copy of the log points to.
func Restore(cfg *config.Config, from, to, name string) error {
	workspace, err := sandbox.OpenWorkspace(cfg, to)
	if err != nil {
		return err
	}
	defer workspace.Close()
	blobs := store.Blobs(cfg.Task(from).Blobs)
	if err := blobs.CopyTo(store.Blobs(cfg.Task(to).Blobs)); err != nil || name == "" {
		return err
	}
	if err := restore(blobs, name, workspace.Filler()); err != nil {
		return fmt.Errorf("restore the checkpoint: %w", err)
	}
	return nil
}

func restore(blobs store.Blobs, name string, filler *sandbox.Filler) error {
	manifest, err := openManifest(blobs, name)
	if err != nil {
		return err
	}
	defer manifest.file.Close()
	for {
		r, err := manifest.next()
		if errors.Is(err, io.EOF) {
			return filler.Finish()
		}
		if err == nil {
			err = restoreEntry(blobs, r, filler)
		}
		if err != nil {
			return err
		}
	}
}

func restoreEntry(blobs store.Blobs, r record, filler *sandbox.Filler) error {
	content, err := r.open(blobs)
	if err != nil {
		return err
	}
	defer content.Close()
	hash := sha256.New()
	if err := filler.Add(r.entry(), io.TeeReader(content, hash)); err != nil {
		return err
	}
	if r.Size > 0 && hex.EncodeToString(hash.Sum(nil)) != r.Hash {
		return fmt.Errorf("its copy of %q is damaged", r.Name)
	}
	return nil
}
