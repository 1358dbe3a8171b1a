package api_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/api"
)

func TestUploadsLandInInputs(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(form("@2026/q1.csv", "a,b\r\n", "json", goal, "@empty", ""), "Content-Type", formType)
	s.check([]exchange{
		{"POST /tasks/" + id + "/messages", strings.TrimSpace(form("@more.txt", "more")), 204, ""},
		{"GET /tasks/" + id + "/events?until_rest=true", "", 200, "more.txt"},
		{"GET /tasks/" + id + "/files?folder=inputs/", "", 200, `"path":"inputs/empty","size":0`},
		{"GET /tasks/" + id + "/files/inputs/2026/q1.csv", "", 200, "a,b\r\n"},
		{"GET /tasks/" + id + "/files/inputs/more.txt", "", 200, "more"},
		{"GET /tasks/" + id + "/files?folder=outputs", "", 200, `{"files":[]}`},
	}, "Content-Type", formType)
}

func TestBadFormsCreateNothing(t *testing.T) {
	s := newSite(t, answers())
	whole := form("json", goal, "@a.txt", "content")
	for length := range len(strings.TrimSpace(whole)) {
		s.check([]exchange{{"POST /tasks", whole[:length], 400, "bad_input"}}, "Content-Type", formType)
	}
	many := []string{"json", goal}
	for range api.MaxUploadFiles + 1 {
		many = append(many, "@a", "")
	}
	s.check([]exchange{
		{"POST /tasks", goal, 400, "malformed"},
		{"POST /tasks", form("goal", "Go."), 400, `one part named \"json\"`},
		{"POST /tasks", form("json", goal, "json", goal), 400, "not expected"},
		{"POST /tasks", form("json", goal, "file", "a.txt"), 400, "file=@PATH"},
		{"POST /tasks", form("@a.txt", "content"), 422, "goal"},
		{"POST /tasks", form("json", goal, "@../a.txt", "content"), 422, "bad_input"},
		{"POST /tasks", form("json", goal, "@/a.txt", "content"), 422, "bad_input"},
		{"POST /tasks", form(many...), 413, "10000 files"},
		{"GET /tasks", "", 200, `{"tasks":[]}`},
	}, "Content-Type", formType)
	if left, _ := os.ReadDir(s.routes.Spool); len(left) > 0 {
		t.Errorf("the spool holds %v", left)
	}
}

func TestDownloadsAreInertAndStayInTheWorkspace(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(goal)
	s.rest(id)
	files, outputs := "GET /tasks/"+id+"/files", filepath.Join(s.cfg.Task(id).Workspace, "outputs")
	const page, odd = "<html><script>alert(1)</script>", "a\"\r\nSet-Cookie: b=c.svg"
	must(t, errors.Join(
		os.MkdirAll(outputs, 0o755),
		os.WriteFile(filepath.Join(outputs, "page.html"), []byte(page), 0o644),
		os.WriteFile(filepath.Join(outputs, odd), []byte(page), 0o644),
		os.Symlink(s.cfg.File(), filepath.Join(outputs, "link")),
		os.Symlink(s.cfg.Home, filepath.Join(outputs, "folder")),
	))
	for _, name := range []string{"page.html", odd} {
		got := s.do(files+"/outputs/"+url.PathEscape(name), "")
		if got.body != page || got.header.Get("Set-Cookie") != "" {
			t.Errorf("%q: got %+v", name, got)
		}
		for header, want := range map[string]string{
			"Content-Type": "application/octet-stream", "Content-Disposition": "attachment;",
			"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox;",
		} {
			if !strings.HasPrefix(got.header.Get(header), want) {
				t.Errorf("%q: %s is %q", name, header, got.header.Get(header))
			}
		}
	}
	if listed := decode[api.FileList](t, s.do(files+"?folder=outputs", "")).Files; len(listed) != 2 {
		t.Errorf("listed %+v", listed)
	}
	s.check([]exchange{
		{files + "/outputs/link", "", 404, "Cannot read"},
		{files + "/outputs/folder/config.toml", "", 404, "Cannot read"},
		{files + "/outputs", "", 404, "not a regular file"},
		{files + "/outputs/missing", "", 404, "no such file"},
		{files + "/..%2F..%2F..%2Fconfig.toml", "", 400, "not a path in the workspace"},
		{files + "?folder=../..", "", 400, "not a path in the workspace"},
		{files + "?folder=outputs/folder", "", 200, `{"files":[]}`},
	})
	s.check([]exchange{{files + "/outputs/page.html", "", 206, "html"}}, "Range", "bytes=1-4")
}

func TestFileWhoseNameIsNotUTF8CanBeFetchedAsListed(t *testing.T) {
	s := newSite(t, answers())
	id := s.create(form("json", goal, "@a", ""), "Content-Type", formType)
	must(t, os.WriteFile(filepath.Join(s.cfg.Task(id).Workspace, "outputs", "caf\xe9.txt"), []byte("menu"), 0o644))
	listed := decode[api.FileList](t, s.do("GET /tasks/"+id+"/files?folder=outputs", "")).Files
	if len(listed) != 1 {
		t.Fatalf("listed %+v", listed)
	}
	s.check([]exchange{{"GET /tasks/" + id + "/files/" + url.PathEscape(listed[0].Path), "", 200, "menu"}})
}
