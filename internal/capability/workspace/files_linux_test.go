package workspace

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestToolsAndCommandsOwnFilesTogether(t *testing.T) {
	d := newDesk(t)
	result := d.use("write", args{"path": "/workspace/a/b/run.sh", "content": "echo one\n"})
	same(t, result.Text, "Created a/b/run.sh (9 bytes).")
	has(t, result.Diff, "+echo one")
	same(t, d.bash("echo echo two >>a/b/run.sh && chmod +x a/b/run.sh && touch a/x a/b/y && a/b/run.sh").Text, "one\ntwo\n")
	has(t, d.use("edit", args{"path": "a/b/run.sh", "old": "two", "new": "three"}).Diff, "-echo two\n+echo three")
	same(t, d.bash("a/b/run.sh; ls -A a/b; rm -r a").Text, "one\nthree\nrun.sh\ny\n")
}

func TestTheHostFollowsNoLinkOut(t *testing.T) {
	d := newDesk(t)
	outside := t.TempDir()
	secret := filepath.Join(outside, "secret")
	if err := os.WriteFile(secret, []byte("classified"), 0o644); err != nil {
		t.Fatal(err)
	}
	relative, _ := filepath.Rel(d.hostPath("outputs"), secret)
	d.bash(fmt.Sprintf("ln -s %s outputs/x; ln -s %s outputs/y; ln -s %s outputs/dir; ln -s %[3]s .halley", secret, relative, outside))
	for _, name := range []string{"outputs/x", "outputs/y", "outputs/dir/secret", secret, "../blobs/x", "/workspace/../etc/passwd", "~/x", "/workspace2/x"} {
		d.refused("read", args{"path": name}, "leads out")
		d.refused("write", args{"path": name, "content": "x"}, "leads out")
		d.refused("edit", args{"path": name, "old": "class", "new": "x"}, "leads out")
		d.refused("grep", args{"path": name, "pattern": "."}, "leads out")
		d.refused("glob", args{"path": name, "pattern": "*"}, "leads out")
	}
	same(t, d.use("grep", args{"pattern": "classified"}).Text, "No line matches.\n")
	same(t, d.use("glob", args{"pattern": "secret"}).Text, "No file matches.")
	has(t, d.bash("seq 50000").Text, "could not be saved")
	entries, _ := os.ReadDir(outside)
	if content, _ := os.ReadFile(secret); string(content) != "classified" || len(entries) != 1 {
		t.Errorf("the host's folder changed: %q, %v", content, entries)
	}
}

func TestLinksWithinTheWorkspaceWork(t *testing.T) {
	d := newDesk(t)
	d.bash("echo one >inputs/a; ln -s /workspace/inputs absolute; ln -s ../absolute/a outputs/b; ln -s loop loop; mkfifo pipe")
	d.use("edit", args{"path": "outputs/b", "old": "one", "new": "two"})
	same(t, d.bash("cat inputs/a; readlink outputs/b").Text, "two\n../absolute/a\n")
	d.refused("read", args{"path": "loop"}, "too many levels")
	d.refused("read", args{"path": "pipe"}, "a pipe")
	d.refused("write", args{"path": "pipe", "content": ""}, "a pipe")
}

func TestReadGivesTheSameLinesHoweverAFileWasSaved(t *testing.T) {
	d := newDesk(t)
	for _, content := range []string{"é\nb\n", "é\nb", "é\r\nb\r\n", "é\rb\r", "\uFEFFé\r\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		d.put("f", content)
		same(t, d.use("read", args{"path": "f"}).Text, "1\té\n2\tb\n")
		same(t, d.use("grep", args{"pattern": "^(é|b)$"}).Text, "f:1:é\nf:2:b\n")
	}
	d.put("f", "caf\xe9\n")
	has(t, d.use("read", args{"path": "f"}).Text, "not UTF-8")
}

func TestRead(t *testing.T) {
	d := newDesk(t)
	d.put("inputs/rows.csv", strings.Repeat("a row of some length\n", 5000))
	d.put("empty", "")
	d.put("wide", strings.Repeat("é", 2<<20)+"\nnext\n")
	d.put("book.xlsx", "PK\x03\x04\x00\x00")
	same(t, d.use("read", args{"path": "./inputs/rows.csv", "offset": 10, "limit": 1}).Text,
		"10\ta row of some length\n[There is more: the file has 105000 bytes. Go on with offset 11.]\n")
	if text := d.use("read", args{"path": "inputs/rows.csv"}).Text; len(text) > maxResult+200 || !strings.Contains(text, "Go on with offset") {
		t.Errorf("a long file gave %d bytes", len(text))
	}
	has(t, d.use("read", args{"path": "wide"}).Text, "é [line cut]\n2\tnext\n")
	has(t, d.use("read", args{"path": "empty"}).Text, "empty")
	same(t, d.use("read", args{"path": "/workspace/inputs/"}).Text, "inputs/rows.csv (105000 bytes)\n")
	d.refused("read", args{"path": "inputs/rows.csv", "offset": 5001}, "has 5000 lines")
	d.refused("read", args{"path": "rows.csv"}, "Did you mean inputs/rows.csv?")
	d.refused("read", args{"path": "inputs/row.csv"}, "Beside it: inputs/rows.csv")
	d.refused("read", args{"path": "book.xlsx"}, "application/zip")
	d.refused("read", args{"path": "empty/x"}, "not a directory")
	d.refused("read", args{"path": strings.Repeat("a/", 5000)}, "too long")
	d.refused("write", args{"path": "inputs", "content": ""}, "folder")
	d.refused("write", args{"path": "new/", "content": ""}, "folder")

	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	d.put("chart.dat", picture.String())
	if images := d.use("read", args{"path": "chart.dat"}).Images; len(images) != 1 || !bytes.Equal(images[0], picture.Bytes()) {
		t.Errorf("the picture came back as %v", images)
	}
}

func TestWriteKeepsAnotherAgentsWork(t *testing.T) {
	d := newDesk(t)
	mine := args{"path": "notes", "content": "mine\n"}
	const refusal = "another agent"

	d.as("other", "write", args{"path": "/workspace/notes", "content": "theirs\n"})
	d.refused("write", mine, refusal)
	same(t, d.content("notes"), "theirs\n")
	d.use("read", args{"path": "notes"})
	d.use("write", mine)

	d.bash("echo by my command >>notes")
	d.use("write", mine)

	d.as("other", "bash", args{"command": "echo unrelated"})
	d.use("write", args{"path": "notes", "content": "mine\nstill\n"})

	d.as("other", "bash", args{"command": "echo by their command >>notes"})
	d.refused("write", mine, refusal)
	d.use("edit", args{"path": "notes", "old": "still", "new": "edited"})
	d.refused("write", mine, refusal)
	same(t, d.content("notes"), "mine\nedited\nby their command\n")

	d.set.sandboxes.Release("task", true)
	if len(d.set.ledgers) != 0 {
		t.Error("a finished task is still held in memory")
	}
}

func TestEditsSideBySideAllLand(t *testing.T) {
	d := newDesk(t)
	d.put("list", "END\n")
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			if _, err := d.call(t.Context(), fmt.Sprint("agent", i), "edit", args{"path": "list", "old": "END", "new": "item\nEND"}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	same(t, d.content("list"), strings.Repeat("item\n", 12)+"END\n")
}

func TestEdit(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct{ name, file, old, new, want string }{
		{"exact", "a b c", "b", "$1", "a $1 c"},
		{"an exact match wins", "x = 1 \nx = 1\n", "x = 1\n", "y\n", "x = 1 \ny\n"},
		{"CRLF and BOM", "\uFEFFa\r\nb\r\nc\r\n", "a\nb", "1\n2\n3", "\uFEFF1\r\n2\r\n3\r\nc\r\n"},
		{"a leading line feed", "a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"},
		{"CR", "a\rb\rc", "a\nb", "1\n2", "1\r2\rc"},
		{"mixed endings", "a\nb\r\nc\nd\r\ne\n", "b\nc", "x", "a\nx\nd\r\ne\n"},
		{"trailing space", "keep  \na  \nb\t\nkeep \n", "a\nb\n", "c\n", "keep  \nc\nkeep \n"},
		{"deleted lines", "1\r\na \r\nb\r\n2", "a\nb\n", "", "1\r\n2"},
		{"no last line feed", "a \nb", "a\nb\n", "c\n", "c"},
		{"indentation", "class A:\n    def f():\n        pass\n", "def f():\n    pass", "def f():\n    if x:\n        y\n\n    z", "class A:\n    def f():\n        if x:\n            y\n\n        z\n"},
		{"spaces for tabs", "\tif a {\n\t\tb\n\t}\n", "  if a {\n    b\n  }", "  if a {\n    if b {\n      c\n    }\n  }", "\tif a {\n\t\tif b {\n\t\t\tc\n\t\t}\n\t}\n"},
		{"less indented", "    a\n    b\n", "        a\n        b", "        a\n    b", "    a\nb\n"},
		{"Latin-1 elsewhere", "caf\xe9\na\n", "a\n", "b\n", "caf\xe9\nb\n"},
	} {
		d.put("f", c.file)
		d.use("edit", args{"path": "f", "old": c.old, "new": c.new})
		if got := d.content("f"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
	d.put("f", "a\nb\na\n")
	same(t, d.use("edit", args{"path": "f", "old": "a", "new": "aa", "all": true}).Text, "Edited f at lines 1, 3.")
	same(t, d.content("f"), "aa\nb\naa\n")
}

func TestARefusedEditChangesNothing(t *testing.T) {
	d := newDesk(t)
	for _, c := range []struct{ file, old, new, want string }{
		{"a\nb\na\n", "a", "c", "lines 1, 3"},
		{"x\nx\nx\n", "x\nx", "y", "lines 1, 2"},
		{" a\n b\n  a\n  b\n", "a\nb", "c", "lines 1, 3"},
		{strings.Repeat("other\n", 50) + "total = price * count\n", "total = price * amount", "x", "51\ttotal = price * count"},
		{"abc\n", "zzz", "x", "No line is much like it"},
		{"", " \n", "x", "is not in f"},
		{"a", "", "x", "empty"},
		{"a", "a", "a", "the same"},
		{"\xff\xfea\x00", "a", "b", "UTF-16"},
		{"a\x00", "a", "b", "not a text file"},
		{"caf\xe9", "caf", "thé", "two encodings"},
		{strings.Repeat("a", maxEditable) + "b", "b", "c", "up to 16 MB"},
	} {
		d.put("f", c.file)
		d.refused("edit", args{"path": "f", "old": c.old, "new": c.new}, c.want)
		same(t, d.content("f"), c.file)
	}
	d.refused("edit", args{"path": "missing", "old": "a", "new": "b"}, "does not exist")
}

func TestSearch(t *testing.T) {
	d := newDesk(t)
	d.put("inputs/a.csv", "Name\nAda\n")
	d.put("src/deep/b.py", "name = 1\n")
	d.put("node_modules/m/c.py", "name\n")
	d.put("blob", "name\x00")
	d.put("outputs/min.js", strings.Repeat("x", 9000)+"needle"+strings.Repeat("y", 9000))
	d.put("outputs/many", strings.Repeat("hit\n", 1000))
	for pattern, want := range map[string]string{
		"*.py":                    "src/deep/b.py\n",
		"*.{py,csv}":              "inputs/a.csv\nsrc/deep/b.py\n",
		"./src/*":                 "src/deep/\n",
		"/workspace/inputs/*.csv": "inputs/a.csv\n",
		"node_modules/**/*.py":    "node_modules/m/c.py\n",
		"*.go":                    "No file matches.",
	} {
		same(t, d.use("glob", args{"pattern": pattern}).Text, want)
	}
	same(t, d.use("glob", args{"pattern": "deep/*", "path": "src"}).Text, "src/deep/b.py\n")
	text := d.use("grep", args{"pattern": "name", "ignore_case": true}).Text
	has(t, text, "inputs/a.csv:1:Name\nsrc/deep/b.py:1:name = 1\n[Not searched, or only in part: 1 file")
	same(t, d.use("grep", args{"pattern": "ame", "glob": "*.csv"}).Text, "inputs/a.csv:1:Name\n")
	same(t, d.use("grep", args{"pattern": "^A", "path": "inputs/a.csv"}).Text, "inputs/a.csv:2:Ada\n")
	has(t, d.use("grep", args{"pattern": "needle"}).Text[:200], "xneedley")
	has(t, d.use("grep", args{"pattern": "hit"}).Text, "many:200:hit\n[These are the first 200.")
	d.refused("grep", args{"pattern": "f("}, "backslash")
	d.refused("grep", args{"pattern": "a", "path": "nowhere"}, "does not exist")
	d.refused("glob", args{"pattern": "[a"}, "not a valid pattern")
}

func TestPagesOfReadFitASmallWindowAndLoseNoLine(t *testing.T) {
	d := newDesk(t)
	d.resultBytes = 4000
	const lines = 900
	d.put("long.txt", strings.Repeat("a line with an accent \xe9\n", lines))
	seen := 0
	for seen < lines {
		page := d.use("read", args{"path": "long.txt", "offset": seen + 1}).Text
		if len(page) > d.resultBytes || !strings.HasPrefix(page, fmt.Sprint(seen+1, "\t")) {
			t.Fatalf("the page after line %d has %d bytes: %.60q", seen, len(page), page)
		}
		if seen += strings.Count(page, "\t"); seen < lines {
			has(t, page, fmt.Sprintf("Go on with offset %d.", seen+1))
		}
	}
}
