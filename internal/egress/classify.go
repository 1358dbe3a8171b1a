package egress

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"halley/internal/tool"
)

// The methods by which grants name what is not one request.
const (
	methodTunnel    = http.MethodConnect
	methodWebSocket = "WEBSOCKET"
)

// maxInspected is how much of a body is read to tell what a request does.
const maxInspected = 1 << 20

// verdict is what a request needs before it may leave.
type verdict struct {
	external bool
	// writes is false of a read that is external only because of its secret.
	writes bool
	// needsGrant marks a step of longer work, which is no use when sent alone.
	needsGrant bool
	// target is nil if the request names several methods, so that no grant for a host covers it.
	target      *tool.Target
	credentials []credential
}

func isReadMethod(method string) bool {
	return slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions}, method)
}

func classify(request *http.Request, isRepository func(string) bool) (verdict, error) {
	methods := append([]string{request.Method}, overrides(request)...)
	for _, method := range methods {
		switch method = strings.ToUpper(method); method {
		case http.MethodTrace, "TRACK", http.MethodConnect, methodWebSocket:
			return verdict{}, deniedError("the proxy passes on no " + method + " request")
		}
	}
	if isWebSocket(request) {
		if len(methods) > 1 || request.Method != http.MethodGet {
			return verdict{}, deniedError("a WebSocket begins with a plain GET")
		}
		return verdict{external: true, writes: true, needsGrant: true, target: TargetOf(methodWebSocket, request.URL)}, nil
	}
	v := verdict{target: TargetOf(request.Method, request.URL)}
	if len(methods) == 1 && request.Method == http.MethodPost && isKnownRead(request, isRepository) {
		return v, nil
	}
	writes := slices.Compact(slices.DeleteFunc(methods, isReadMethod))
	v.writes = len(writes) > 0 || mutatesByURL(request.URL) || hasBody(request)
	v.external, v.needsGrant = v.writes, isStep(request.URL)
	switch len(writes) {
	case 0:
	case 1:
		v.target.Method = writes[0]
	default:
		v.target, v.needsGrant = nil, false
	}
	return v, nil
}

// hasBody looks, since a body in chunks declares no length.
func hasBody(request *http.Request) bool {
	if request.Body == nil || request.Body == http.NoBody {
		return false
	}
	body := inspect(request)
	return body == nil || len(body) > 0
}

// overrides returns the methods that a server may use in the place of the real one.
func overrides(request *http.Request) (methods []string) {
	for name, values := range request.Header {
		switch strings.ReplaceAll(strings.ToLower(name), "_", "-") {
		case "x-http-method-override", "x-http-method", "x-method-override":
			methods = append(methods, values...)
		}
	}
	methods = append(methods, formValues(request.URL.RawQuery)["_method"]...)
	if mediaType(request.Header) == "application/x-www-form-urlencoded" {
		methods = append(methods, formValues(string(inspect(request)))["_method"]...)
	}
	for i, method := range methods {
		methods[i] = strings.ToUpper(strings.TrimSpace(method))
	}
	return methods
}

// formValues also splits at semicolons, as some servers do.
func formValues(text string) url.Values {
	values, _ := url.ParseQuery(strings.ReplaceAll(text, ";", "&"))
	return values
}

// isStep knows pushes of git and of images, and uploads in parts.
func isStep(address *url.URL) bool {
	query := address.Query()
	return strings.HasSuffix(address.Path, gitPush) || strings.Contains(address.Path, "/info/lfs/") ||
		strings.Contains(address.Path, "/blobs/uploads/") ||
		query.Has("uploads") || query.Has("uploadId") || query.Get("uploadType") == "resumable"
}

func mediaType(header http.Header) string {
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return kind
}

// inspect returns a request's body and leaves it to be read again. It returns
// nil for one that is too long.
func inspect(request *http.Request) []byte {
	if request.Body == nil {
		return nil
	}
	start, err := io.ReadAll(io.LimitReader(request.Body, maxInspected+1))
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), request.Body, failing{cmp.Or(err, io.EOF)}), request.Body}
	if err != nil || len(start) > maxInspected {
		return nil
	}
	return start
}

// failing keeps a body that broke off from passing for a whole one.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
