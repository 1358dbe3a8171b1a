package gitserver

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Kind is which API a server speaks.
type Kind string

// The kinds of server.
const (
	Plain  Kind = "plain"
	GitHub Kind = "GitHub"
	GitLab Kind = "GitLab"
	Gitea  Kind = "Gitea"
)

// Token is the one credential that a server takes. Nothing is public.
const Token = "forge-token-58d1c7e0aa"

// Server holds the one repository acme/comet.
type Server struct {
	// URL is the repository's, and Host the server's address.
	URL, Host string
	// Bare is the repository's folder.
	Bare string

	kind Kind
	mu   sync.Mutex
	// writes holds each write that arrived, accepted or not.
	writes []string
	pulls  []Pull
	// intercept, if set, may answer in the server's place.
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

// Start serves a clone of a checkout until the test ends.
func Start(t testing.TB, kind Kind, checkout string) *Server {
	t.Helper()
	root := t.TempDir()
	s := &Server{kind: kind, Bare: filepath.Join(root, "acme", "comet.git")}
	Git(t, root, "clone", "--quiet", "--bare", "--template=", checkout, s.Bare)
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/acme/comet.git/", guarded(&cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=nicole", "GIT_CONFIG_NOSYSTEM=1"},
	}))
	routes.HandleFunc("GET /acme/comet/info/refs", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/acme/comet.git/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
	})
	s.addAPI(routes)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, routes) }))
	t.Cleanup(server.Close)
	s.URL, s.Host = server.URL+"/acme/comet.git", server.Listener.Addr().String()
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, routes http.Handler) {
	// CGI takes no chunked body.
	body, _ := io.ReadAll(r.Body)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	s.mu.Lock()
	// Before a large push, git tries its rights with an empty one.
	if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/git-upload-pack") && string(body) != "0000" {
		s.writes = append(s.writes, filepath.Base(r.URL.Path))
	}
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil {
		intercept(w, r, routes)
	} else {
		routes.ServeHTTP(w, r)
	}
}

// guarded wants the token as git sends one, as a password.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Intercept gives every later request to a function, which may pass it on to
// next. nil ends that.
func (s *Server) Intercept(intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Writes returns the last part of the path of each write that arrived.
func (s *Server) Writes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// Pulls returns the open pull requests.
func (s *Server) Pulls() []Pull {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pulls)
}

// AddPulls opens other people's pull requests.
func (s *Server) AddPulls(pulls ...Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pulls = append(s.pulls, pulls...)
}
