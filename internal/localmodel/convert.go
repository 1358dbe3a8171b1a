package localmodel

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
)

//go:embed convert.py
var convertScript string

// ggufLibrary is llama.cpp's own Python library for its file format.
const ggufLibrary = "gguf==0.19.0"

// converter turns the checkpoint in a folder into a GGUF file.
type converter struct {
	python string
	folder string
}

// newConverter makes a Python environment in the folder, and so goes with it.
func (m *Manager) newConverter(ctx context.Context, folder string, progress io.Writer) (converter, error) {
	python := m.lookPath("python3", "python")
	if python == "" {
		return converter{}, unavailable("it must be converted, which needs Python 3")
	}
	fmt.Fprintf(progress, "  Installing %s from PyPI, to convert it.\n", ggufLibrary)
	environment := filepath.Join(folder, "converter")
	c := converter{python: filepath.Join(environment, "bin", "python"), folder: folder}
	if runtime.GOOS == "windows" {
		c.python = filepath.Join(environment, "Scripts", "python.exe")
	}
	err := runQuietly(ctx, python, "-I", "-m", "venv", "--clear", environment)
	if err == nil {
		err = runQuietly(ctx, c.python, "-I", "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:", ggufLibrary)
	}
	if err != nil {
		return converter{}, unavailable("it must be converted, which needs Python's venv and pip: %v", err)
	}
	return c, nil
}

func (c converter) run(ctx context.Context, output, preTokenizer string) error {
	if err := runQuietly(ctx, c.python, "-I", "-c", convertScript, c.folder, output, preTokenizer); err != nil {
		return fmt.Errorf("it could not be converted: %w", err)
	}
	return syncFile(output)
}

// runQuietly shows a program's output only in the error.
func runQuietly(ctx context.Context, program string, args ...string) error {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s failed (%w):\n%s", filepath.Base(program), err, tail(output))
	}
	return nil
}
