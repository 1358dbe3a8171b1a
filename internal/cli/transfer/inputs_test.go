package transfer

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"halley/internal/api"
	"halley/internal/task"
)

// tree maps paths to contents. One that begins with "-> " is a link.
type tree map[string]string

// enter makes the tree in a new working folder.
func (files tree) enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		err := os.MkdirAll(filepath.Dir(name), 0o777)
		if target, link := strings.CutPrefix(content, "-> "); link {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(content), 0o666))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestGather(t *testing.T) {
	disk := tree{
		"a, b.csv": "comma", "secret": "secret", "alias": "-> secret",
		"2024/q1/sales.csv": "old", "2025/q1/sales.csv": "new",
		"data/x.txt": "x", "data/deep/.hidden": "hidden", "data-link": "-> data",
		"mixed/own": "own", "mixed/in": "-> own", "mixed/out": "-> ../secret", "mixed/loop": "-> .",
		"mixed/broken": "-> nothing", "mixed/home/token": "token",
	}
	for name, test := range map[string]struct {
		paths   []string
		want    tree
		leftOut int
	}{
		"a file":             {[]string{"a, b.csv"}, tree{"a, b.csv": "comma"}, 0},
		"one file twice":     {[]string{"secret", "./secret"}, tree{"secret": "secret"}, 0},
		"a named link":       {[]string{"alias"}, tree{"alias": "secret"}, 0},
		"a folder":           {[]string{"data/"}, tree{"data/x.txt": "x", "data/deep/.hidden": "hidden"}, 0},
		"a link to a folder": {[]string{"data-link"}, tree{"data-link/x.txt": "x", "data-link/deep/.hidden": "hidden"}, 0},
		"the same name": {
			[]string{"2024/q1/sales.csv", "2025/q1/sales.csv", "data/x.txt"},
			tree{"2024/q1/sales.csv": "old", "2025/q1/sales.csv": "new", "x.txt": "x"}, 0,
		},
		"links and the home": {[]string{"mixed"}, tree{"mixed/own": "own", "mixed/in": "own"}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			disk.enter(t)
			inputs, err := Gather(test.paths, "mixed/home")
			if err != nil {
				t.Fatal(err)
			}
			got := tree{}
			for _, upload := range inputs.Uploads {
				got[upload.Name] = read(t, upload)
			}
			if diff := cmp.Diff(test.want, got); diff != "" || len(inputs.Uploads) != len(got) || len(inputs.LeftOut) != test.leftOut {
				t.Errorf("%d uploads, left out %q\n%s", len(inputs.Uploads), inputs.LeftOut, diff)
			}
		})
	}
}

func read(t *testing.T, upload task.Upload) string {
	t.Helper()
	file, err := upload.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestGatherRefuses(t *testing.T) {
	tree{"huge": ""}.enter(t)
	if err := errors.Join(os.Mkdir("empty", 0o777), os.Truncate("huge", api.MaxUploadBytes+1)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"sales.csv": "sales.csv does not exist",
		"":          "is empty",
		"empty":     "holds no file",
		"huge":      "more than 4 GB",
		os.DevNull:  "a pipe or a device",
	} {
		_, err := Gather([]string{path}, "home")
		if refusal, ok := errors.AsType[*task.InputError](err); !ok || !strings.Contains(refusal.Message, want) {
			t.Errorf("%q gave %v, want %q", path, err, want)
		}
	}
}
