package schedule

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/sandbox"
)

func TestAnOversizedFolderIsRefusedBeforeItIsCopied(t *testing.T) {
	cfg := &config.Config{Home: t.TempDir()}
	workspace, err := sandbox.OpenWorkspace(cfg, "run")
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	sparse, err := workspace.Create("kept/big")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(sparse.Truncate(maxKeptBytes+1), sparse.Close()); err != nil {
		t.Fatal(err)
	}
	target := t.TempDir()
	err = New(Parts{Config: cfg}).replaceKept(t.Context(), workspace, filepath.Join(target, keptFolder))
	if written, _ := os.ReadDir(target); err == nil || !strings.Contains(err.Error(), "larger than 1 GB") || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}
