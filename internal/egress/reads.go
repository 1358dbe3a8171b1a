package egress

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"halley/internal/tool"
)

// The ends of the paths of git's HTTP protocol.
const (
	gitRefs  = "/info/refs"
	gitFetch = "/git-upload-pack"
	gitPush  = "/git-receive-pack"
	lfsBatch = "/info/lfs/objects/batch"
)

const (
	maxGraphQLTokens = 15_000
	maxRepositories  = 1000
)

var gitAdvertisements = []string{"application/x-git-upload-pack-advertisement", "application/x-git-receive-pack-advertisement"}

var npmAudits = []string{"/-/npm/v1/security/advisories/bulk", "/-/npm/v1/security/audits/quick", "/-/npm/v1/security/audits"}

// isKnownRead reports whether a POST only asks for something.
func isKnownRead(request *http.Request, isRepository func(string) bool) bool {
	name, kind := request.URL.Path, mediaType(request.Header)
	// A server could read another path, or other arguments, out of these.
	if request.URL.RawQuery != "" || name != path.Clean(name) && name != path.Clean(name)+"/" || strings.ContainsAny(name, ";\\?#%\x00") {
		return false
	}
	switch {
	case strings.HasSuffix(name, gitFetch):
		return kind == "application/x-git-upload-pack-request" && isRepository(repositoryOf(request.URL, gitFetch))
	case strings.HasSuffix(name, gitPush):
		// Before a large push git sends one with no commands, to try its credential.
		return kind == "application/x-git-receive-pack-request" && isRepository(repositoryOf(request.URL, gitPush)) &&
			string(inspect(request)) == "0000"
	case strings.HasSuffix(name, lfsBatch):
		return kind == "application/vnd.git-lfs+json" && string(members(inspect(request))["operation"]) == `"download"`
	case kind != "application/json":
		return false
	case isGraphQL(request.URL):
		return request.Header.Get("Content-Encoding") == "" && onlyQueries(inspect(request))
	case hostOf(request.URL) == "api.osv.dev":
		return name == "/v1/query" || name == "/v1/querybatch"
	}
	return slices.ContainsFunc(npmAudits, func(end string) bool { return strings.HasSuffix(name, end) })
}

func repositoryOf(address *url.URL, end string) string {
	return hostOf(address) + strings.TrimSuffix(address.Path, end)
}

// gitReadTarget gives all of git's reads of one repository the same target, so
// that one grant covers them, and covers no push.
func gitReadTarget(target *tool.Target) *tool.Target {
	for _, end := range []string{gitFetch, gitPush} {
		if repository, found := strings.CutSuffix(target.Path, end); found {
			return &tool.Target{Method: http.MethodGet, Host: target.Host, Path: repository + gitRefs}
		}
	}
	return target
}

// learn notes where a git server has shown itself. Elsewhere, a POST that is
// dressed as a fetch could be anything.
func (s *Session) learn(request *http.Request, response *http.Response) {
	if !strings.HasSuffix(request.URL.Path, gitRefs) || !slices.Contains(gitAdvertisements, mediaType(response.Header)) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.repositories) >= maxRepositories {
		clear(s.repositories)
	}
	s.repositories[repositoryOf(request.URL, gitRefs)] = true
}

func (s *Session) isRepository(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.repositories[name]
}

func isGraphQL(address *url.URL) bool {
	return slices.Contains([]string{"graphql", "graphql.json"}, path.Base(address.Path))
}

// onlyQueries reports whether a GraphQL request, or a batch of them, changes nothing.
func onlyQueries(body []byte) bool {
	var batch []json.RawMessage
	if json.Unmarshal(body, &batch) != nil {
		batch = []json.RawMessage{body}
	}
	return len(batch) > 0 && !slices.ContainsFunc(batch, func(one json.RawMessage) bool {
		fields := members(one)
		var text string
		err := json.Unmarshal(fields["query"], &text)
		// Any other field may name an operation that the server has stored.
		for _, name := range []string{"query", "variables", "operationName"} {
			delete(fields, name)
		}
		return err != nil || len(fields) > 0 || !isQuery(text)
	})
}

func isQuery(text string) bool {
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	return err == nil && len(document.Operations) > 0 &&
		!slices.ContainsFunc(document.Operations, func(op *ast.OperationDefinition) bool { return op.Operation != ast.Query })
}

// mutatesByURL finds a GraphQL mutation in a GET, which lax servers carry out.
func mutatesByURL(address *url.URL) bool {
	return isGraphQL(address) && slices.ContainsFunc(formValues(address.RawQuery)["query"], func(text string) bool { return !isQuery(text) })
}

// members splits a JSON object. It returns nil if a name comes twice, since
// servers differ on which counts.
func members(text []byte) map[string]json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	fields, seen := map[string]json.RawMessage{}, map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if !isName || seen[strings.ToLower(name)] || decoder.Decode(&value) != nil {
			return nil
		}
		fields[name], seen[strings.ToLower(name)] = value, true
	}
	if _, err := decoder.Token(); err != nil {
		return nil
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil
	}
	return fields
}
