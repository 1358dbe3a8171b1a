package share

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// The forges whose pull requests Halley can open. The names are stored.
const (
	gitHub = "GitHub"
	gitLab = "GitLab"
	gitea  = "Gitea"
)

const (
	maxAnswer = 8 << 20
	// Past maxPages of open pull requests, the forge is left to refuse a second one.
	maxPages = 40
)

// forge is where a repository's pull requests are. Its Kind is empty on a
// plain git server.
type forge struct {
	Kind string
	// Pulls is the URL of their collection.
	Pulls string
	Owner string
}

// findForge knows the public forges by name, and asks any other server.
func (r *remote) findForge(ctx context.Context) (forge, error) {
	project := strings.TrimSuffix(strings.Trim(r.url.EscapedPath(), "/"), ".git")
	parts := strings.Split(project, "/")
	if len(parts) < 2 {
		return forge{}, nil
	}
	site := r.url.Scheme + "://" + r.url.Host
	owner, pulls := parts[len(parts)-2], "/repos/"+path.Join(parts[len(parts)-2:]...)+"/pulls"
	lab := forge{Kind: gitLab, Pulls: site + "/api/v4/projects/" + strings.ReplaceAll(project, "/", "%2F") + "/merge_requests"}
	switch host := r.url.Host; {
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return forge{gitHub, "https://api." + host + pulls, owner}, nil
	case host == "gitlab.com":
		return lab, nil
	}
	// GitHub Enterprise Server and GitLab name themselves even in a refusal.
	if got, err := r.ask(ctx, http.MethodGet, site+"/api/v3/meta", nil); err != nil {
		return forge{}, err
	} else if got.header.Get("X-GitHub-Enterprise-Version") != "" {
		return forge{gitHub, site + "/api/v3" + pulls, owner}, nil
	}
	if got, err := r.ask(ctx, http.MethodGet, site+"/api/v4/version", nil); err != nil {
		return forge{}, err
	} else if got.header.Get("X-Gitlab-Meta") != "" || got.namesVersion() {
		return lab, nil
	}
	api := site + path.Join("/", path.Join(parts[:len(parts)-2]...), "api/v1")
	got, err := r.ask(ctx, http.MethodGet, api+"/version", nil)
	if err != nil || !got.namesVersion() {
		return forge{}, err
	}
	return forge{gitea, api + pulls, owner}, nil
}

// pull has what is read of a pull request, in any forge's words.
type pull struct {
	HTMLURL      string `json:"html_url"`
	WebURL       string `json:"web_url"`
	SourceBranch string `json:"source_branch"`
	Head         struct {
		Ref string `json:"ref"`
	} `json:"head"`
}

func (p pull) address() string { return cmp.Or(p.HTMLURL, p.WebURL) }

// openPull returns the address of the branch's open pull request, or "".
func (r *remote) openPull(ctx context.Context, f forge, branch string) (string, error) {
	query := map[string]url.Values{
		gitHub: {"state": {"open"}, "head": {f.Owner + ":" + branch}},
		gitLab: {"state": {"opened"}, "source_branch": {branch}},
		gitea:  {"state": {"open"}, "limit": {"50"}},
	}[f.Kind]
	for page := 1; page <= maxPages; page++ {
		query.Set("page", strconv.Itoa(page))
		got, err := r.ask(ctx, http.MethodGet, f.Pulls+"?"+query.Encode(), nil)
		if err != nil {
			return "", err
		}
		var pulls []pull
		if got.status != http.StatusOK || json.Unmarshal(got.body, &pulls) != nil {
			return "", got.refusal(f)
		}
		for _, p := range pulls {
			if cmp.Or(p.Head.Ref, p.SourceBranch) == branch {
				return p.address(), nil
			}
		}
		// Only Gitea cannot be asked for one branch's.
		if f.Kind != gitea || len(pulls) == 0 {
			break
		}
	}
	return "", nil
}

// quickAction matches a line of a description that GitLab may obey, as it does
// "/merge" and "/target_branch".
var quickAction = regexp.MustCompile(`(?m)^/\w+(\s|$)`)

// checkBody refuses a body that would do more than be read.
func (f forge) checkBody(body string) error {
	if f.Kind != gitLab {
		return nil
	}
	// A carriage return must not hide one.
	if found := quickAction.FindString(strings.ReplaceAll(body, "\r", "")); found != "" {
		return fmt.Errorf("GitLab would take the body's line that begins with %s for a command. Put that word in backticks.", strings.TrimSpace(found))
	}
	return nil
}

// createPull sends one request, and returns the new pull request's address.
func (r *remote) createPull(ctx context.Context, p pullProposal) (string, error) {
	fields := map[string]string{"title": p.Title, "body": p.Body, "head": p.Branch, "base": p.Where.Target}
	if p.Where.Forge.Kind == gitLab {
		fields = map[string]string{"title": p.Title, "description": p.Body, "source_branch": p.Branch, "target_branch": p.Where.Target}
	}
	content, err := json.Marshal(fields)
	if err != nil {
		return "", err
	}
	got, err := r.ask(ctx, http.MethodPost, p.Where.Forge.Pulls, content)
	if err == nil && got.status != http.StatusCreated {
		if err = got.refusal(p.Where.Forge); got.status < http.StatusInternalServerError {
			return "", fmt.Errorf("no pull request was opened. %w", err)
		}
	}
	if err != nil {
		return "", fmt.Errorf("it is unknown whether the pull request was opened, and it has not been sent again: %w. Calling open_pull_request again looks for it first", err)
	}
	var made pull
	_ = json.Unmarshal(got.body, &made) // The status has said that it exists.
	return cmp.Or(made.address(), "the server gave no address"), nil
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (r *remote) ask(ctx context.Context, method, address string, content []byte) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "Halley")
	if content != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := r.client.Do(request)
	if err != nil {
		return answer{}, fmt.Errorf("%s gave no answer: %w", request.URL.Host, withoutURL(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return answer{response.StatusCode, response.Header, body}, err
}

func (a answer) namesVersion() bool {
	var about struct{ Version string }
	return a.status == http.StatusOK && json.Unmarshal(a.body, &about) == nil && about.Version != ""
}

func (a answer) refusal(f forge) error {
	hint := ""
	if a.status == http.StatusUnauthorized || a.status == http.StatusForbidden || a.status == http.StatusNotFound {
		hint = " (the token in the vault must be current, and allowed to open pull requests)"
	}
	said := strings.Join(strings.Fields(strings.ToValidUTF8(string(a.body[:min(len(a.body), 600)]), "")), " ")
	return fmt.Errorf("%s answered %d %s%s: %s", f.Kind, a.status, http.StatusText(a.status), hint, said)
}
