package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"halley/internal/testkit/rig"
)

var binary = os.Getenv("E2E_BINARY")

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if binary == "" {
		folder, err := os.MkdirTemp("", "halley-e2e-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if binary, err = rig.Build(folder); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

// listSources makes go test's cache depend on the product, which these tests
// build but do not import: it notes the folders that a running test reads.
var listSources = sync.OnceFunc(func() {
	for _, root := range []string{"../cmd", "../internal", "../go.mod"} {
		_ = filepath.WalkDir(root, func(_ string, _ fs.DirEntry, err error) error { return err })
	}
})
