package transfer

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"halley/internal/api"
)

// cutOff is the content of an output whose download breaks.
const cutOff = "cut off"

func (files tree) Files(_ context.Context, _, folder string) ([]api.File, error) {
	var list []api.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		list = append(list, api.File{Path: folder + "/" + name})
	}
	return list, nil
}

func (files tree) Download(_ context.Context, _, path string) (io.ReadCloser, error) {
	content := files[strings.TrimPrefix(path, "outputs/")]
	if content == cutOff {
		return io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	return io.NopCloser(strings.NewReader(content)), nil
}

func onDisk(t *testing.T) tree {
	t.Helper()
	found := tree{}
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := os.Readlink(name)
			found[name] = "-> " + target
			return err
		}
		content, err := os.ReadFile(name)
		found[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestCopyOutputs(t *testing.T) {
	for name, test := range map[string]struct {
		before, outputs tree
		// changes are what differs from before.
		changes         tree
		renamed, failed int
	}{
		"new files": {
			outputs: tree{"report.md": "r", "charts/a b.png": "c"},
			changes: tree{"out/report.md": "r", "out/charts/a b.png": "c"},
		},
		"the same again": {before: tree{"out/report.md": "r"}, outputs: tree{"report.md": "r"}},
		"a different file": {
			before:  tree{"out/report.md": "mine", "out/report.old-1.md": "older", "out/.env": "key"},
			outputs: tree{"report.md": "r", ".env": "e"},
			changes: tree{"out/report.md": "r", "out/report.old-2.md": "mine", "out/.env": "e", "out/.env.old-1": "key"},
			renamed: 2,
		},
		"a link in the way": {
			before:  tree{"mine": "mine", "out/report.md": "-> ../mine"},
			outputs: tree{"report.md": "r"},
			changes: tree{"out/report.md": "r", "out/report.old-1.md": "-> ../mine"},
			renamed: 1,
		},
		"a linked folder": {
			before:  tree{"elsewhere/a": "mine", "out/charts": "-> ../elsewhere"},
			outputs: tree{"charts/a": "a", "z": "z"},
			changes: tree{"out/z": "z"},
			failed:  1,
		},
		"a path that climbs":  {outputs: tree{"../escaped": "x"}, failed: 1},
		"a folder in the way": {before: tree{"out/report/a": "mine"}, outputs: tree{"report": "r"}, failed: 1},
		"a broken download":   {before: tree{"out/report.md": "mine"}, outputs: tree{"report.md": cutOff}, failed: 1},
		"the user's repository": {
			before:  tree{"out/.git/config": "mine"},
			outputs: tree{".git/config": "x", ".git/hooks/pre-commit": "x", "site/.git/HEAD": "h", "site/.git/config": "c"},
			changes: tree{"out/site/.git/HEAD": "h", "out/site/.git/config": "c"},
			failed:  2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.before.enter(t)
			if err := PrepareFolder("out"); err != nil {
				t.Fatal(err)
			}
			copies, err := CopyOutputs(t.Context(), test.outputs, "task", "out")
			if err != nil {
				t.Fatal(err)
			}
			var renamed, failed int
			for _, copied := range copies {
				if copied.Earlier != "" {
					renamed++
				}
				if copied.Err != nil {
					failed++
				}
			}
			want := tree{}
			maps.Copy(want, test.before)
			maps.Copy(want, test.changes)
			if diff := cmp.Diff(want, onDisk(t)); diff != "" || renamed != test.renamed || failed != test.failed {
				t.Errorf("copies %+v\n%s", copies, diff)
			}
		})
	}
}

func TestPrepareFolderRefusesFile(t *testing.T) {
	tree{"out": "a file"}.enter(t)
	if err := PrepareFolder("out"); err == nil || !strings.Contains(err.Error(), "Cannot write to the folder out") {
		t.Errorf("got %v", err)
	}
}

func TestCopyStopsWhenInterrupted(t *testing.T) {
	tree{}.enter(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if copies, err := CopyOutputs(ctx, tree{"a": "a", "b": "b"}, "task", "."); !errors.Is(err, context.Canceled) || len(copies) != 1 {
		t.Errorf("got %v, %v", copies, err)
	}
}
