package gitserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// Pull is a pull request as it was sent.
type Pull struct{ Title, Body, Head, Base string }

// pageSize is small, as a server may set it.
const pageSize = 2

type object = map[string]any

// dialect is what differs between the forges' APIs.
type dialect struct {
	about, pulls string
	// header is set on every answer.
	header string
	// fields names the title, the body, the head and the base.
	fields    [4]string
	openState string
	duplicate int
}

var dialects = map[Kind]dialect{
	GitHub: {"/api/v3/meta", "/api/v3/repos/acme/comet/pulls", "X-GitHub-Enterprise-Version", [4]string{"title", "body", "head", "base"}, "open", http.StatusUnprocessableEntity},
	GitLab: {"/api/v4/version", "/api/v4/projects/acme%2Fcomet/merge_requests", "X-Gitlab-Meta", [4]string{"title", "description", "source_branch", "target_branch"}, "opened", http.StatusConflict},
	Gitea:  {"/api/v1/version", "/api/v1/repos/acme/comet/pulls", "", [4]string{"title", "body", "head", "base"}, "open", http.StatusConflict},
}

func (s *Server) addAPI(routes *http.ServeMux) {
	d, hasAPI := dialects[s.kind]
	if !hasAPI {
		return
	}
	handle := func(pattern string, answer func(*http.Request) (int, any)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := http.StatusUnauthorized, any(object{"message": "Bad credentials"})
			if r.Header.Get("Authorization") == "Bearer "+Token {
				s.mu.Lock()
				status, body = answer(r)
				s.mu.Unlock()
			}
			if d.header != "" {
				w.Header().Set(d.header, "1")
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	handle("GET "+d.about, func(*http.Request) (int, any) { return http.StatusOK, object{"version": "1"} })
	handle("GET "+d.pulls, func(r *http.Request) (int, any) { return s.list(d, r) })
	handle("POST "+d.pulls, func(r *http.Request) (int, any) { return s.create(d, r) })
}

func (s *Server) list(d dialect, r *http.Request) (int, any) {
	query := r.URL.Query()
	if query.Get("state") != d.openState {
		return http.StatusBadRequest, object{"message": "state does not have a valid value"}
	}
	found := []object{}
	for i, pull := range s.pulls {
		if s.kind == Gitea || query.Get("head") == "acme:"+pull.Head || query.Get("source_branch") == pull.Head {
			found = append(found, s.describe(i))
		}
	}
	page, _ := strconv.Atoi(query.Get("page"))
	first := min(len(found), max(0, page-1)*pageSize)
	return http.StatusOK, found[first:min(len(found), first+pageSize)]
}

func (s *Server) create(d dialect, r *http.Request) (int, any) {
	invalid := func(why string) (int, any) { return http.StatusUnprocessableEntity, object{"message": why} }
	var sent map[string]string
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&sent) != nil {
		return http.StatusBadRequest, object{"message": "Problems parsing JSON"}
	}
	for name := range maps.Keys(sent) {
		if !slices.Contains(d.fields[:], name) {
			return invalid("unknown field " + name)
		}
	}
	pull := Pull{sent[d.fields[0]], sent[d.fields[1]], sent[d.fields[2]], sent[d.fields[3]]}
	ahead, err := git(s.Bare, "rev-list", "refs/heads/"+pull.Base+"..refs/heads/"+pull.Head)
	switch {
	case pull.Title == "" || err != nil:
		return invalid("the title, the head or the base is invalid")
	case ahead == "":
		return invalid("no commits between the base and the head")
	case slices.ContainsFunc(s.pulls, func(other Pull) bool { return other.Head == pull.Head }):
		return d.duplicate, object{"message": "a pull request already exists for " + pull.Head}
	}
	s.pulls = append(s.pulls, pull)
	return http.StatusCreated, s.describe(len(s.pulls) - 1)
}

func (s *Server) describe(i int) object {
	address := fmt.Sprintf("http://%s/acme/comet/pull/%d", s.Host, i+1)
	if s.kind == GitLab {
		return object{"iid": i + 1, "web_url": address, "source_branch": s.pulls[i].Head}
	}
	return object{"number": i + 1, "html_url": address, "head": object{"ref": s.pulls[i].Head}}
}
