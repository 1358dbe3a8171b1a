package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// rows lists the packages under internal/ from the top down. A package may
// import from its own row and from those below. A subpackage counts as its parent.
var rows = [][]string{
	{"cli", "client"},
	{"app", "setup", "backup"},
	{"api", "slack", "auth"},
	{"task"},
	{"agent"},
	{
		"capability/workspace", "capability/research", "capability/browser", "capability/memory", "capability/skill",
		"capability/schedule", "capability/connector", "capability/database", "capability/media", "capability/share",
	},
	{"policy", "router", "history", "cite", "notify"},
	{"sandbox", "egress", "search", "document", "rank", "vault", "engine", "localmodel", "checkpoint", "service"},
	{"store"},
	{"event", "tool", "config", "llm"},
}

// forTesting are the folders that are no part of the product. They may import
// anything, and the product imports none of them.
var forTesting = []string{"internal/testkit", "internal/layout", "e2e", "bench", "eval"}

func within(folder, parent string) bool {
	return folder == parent || strings.HasPrefix(folder, parent+"/")
}

func isForTesting(folder string) bool {
	return slices.ContainsFunc(forTesting, func(parent string) bool { return within(folder, parent) })
}

// place returns a folder's entry in rows and the row's number, or -1.
func place(folder string) (entry string, row int) {
	for row, entries := range rows {
		for _, entry := range entries {
			if within(folder, "internal/"+entry) {
				return entry, row
			}
		}
	}
	return "", -1
}

// objection says why one folder may not import another, or is empty.
func objection(from, to string) string {
	fromEntry, fromRow := place(from)
	toEntry, toRow := place(to)
	switch {
	case isForTesting(from):
	case isForTesting(to):
		return "only tests may import it"
	case within(from, "cmd") && toEntry != "cli":
		return "a command only calls cli"
	case toRow >= 0 && toRow < fromRow:
		return "imports point down the table"
	case toRow == fromRow && toEntry != fromEntry && within(fromEntry, "capability"):
		return "capabilities do not import each other"
	}
	return ""
}

// TestImports reads the files themselves, so that those of every operating
// system are checked. Test files may import what they need.
func TestImports(t *testing.T) {
	module := os.DirFS("../..")
	checked := 0
	visit := func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || strings.Contains(file, "/testdata/") {
			return err
		}
		from := path.Dir(file)
		if _, row := place(from); row < 0 && !isForTesting(from) && !within(from, "cmd") {
			t.Errorf("%s: its package is not in the table of rows", file)
		}
		source, err := fs.ReadFile(module, file)
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, imported := range parsed.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(imported.Path.Value, "\"`"), "halley/"); ours {
				checked++
				if why := objection(from, to); why != "" {
					t.Errorf("%s imports %s: %s", file, to, why)
				}
			}
		}
		return nil
	}
	for _, folder := range []string{"cmd", "internal"} {
		if err := fs.WalkDir(module, folder, visit); err != nil {
			t.Fatal(err)
		}
	}
	if checked == 0 {
		t.Error("no import of the module was found; has it been renamed?")
	}
}

func TestObjections(t *testing.T) {
	for _, c := range []struct {
		from, to string
		allowed  bool
	}{
		{"internal/task", "internal/agent", true},
		{"internal/llm/gemini", "internal/config", true},
		{"internal/capability/research/parts", "internal/capability/research", true},
		{"internal/testkit/rig", "internal/app", true},
		{"cmd/halley", "internal/cli", true},
		{"cmd/halley", "internal/store", false},
		{"internal/llm/gemini", "internal/router", false},
		{"internal/capability/research", "internal/agent", false},
		{"internal/capability/research", "internal/capability/workspace", false},
		{"internal/cli", "internal/testkit/standin", false},
	} {
		if why := objection(c.from, c.to); (why == "") != c.allowed {
			t.Errorf("%s importing %s: got %q, want allowed = %v", c.from, c.to, why, c.allowed)
		}
	}
}
