package share

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// The two services of git's protocol.
const (
	fetching = "git-upload-pack"
	pushing  = "git-receive-pack"
)

const (
	maxRedirects    = 3
	transferTimeout = 15 * time.Minute
	requestTimeout  = time.Minute
)

// remote is a repository on a server.
type remote struct {
	url    *url.URL
	client *http.Client
	// maxBytes bounds one download.
	maxBytes int64
}

func (s *Service) remote(address *url.URL, owner, task, call string) *remote {
	client := *s.clients(owner, task, call)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &remote{url: address, client: &client, maxBytes: s.limits.bytes}
}

var scpStyle = regexp.MustCompile(`^(?:[^@/\\]+@)?([^@:/\\]{2,}):/?([^/\\].*)$`)

// webAddress returns where a repository is found over HTTP, without any
// credentials. For an SSH address that is a guess, which holds on the forges.
func webAddress(text string) (address *url.URL, ok bool) {
	if parts := scpStyle.FindStringSubmatch(text); parts != nil && !strings.Contains(text, "://") {
		text = "https://" + parts[1] + "/" + parts[2]
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" {
		return nil, false
	}
	if address.Scheme == "ssh" || address.Scheme == "git" {
		address.Scheme, address.Host = "https", address.Hostname()
	}
	address = &url.URL{Scheme: address.Scheme, Host: strings.ToLower(address.Host), Path: strings.TrimRight(address.Path, "/")}
	return address, address.Scheme == "https" || address.Scheme == "http"
}

// greet checks that the server offers a service, and follows a repository that
// has moved on its host.
func (r *remote) greet(ctx context.Context, service string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for range maxRedirects {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.String()+"/info/refs?service="+service, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Git-Protocol", "version=2")
		response, err := r.client.Do(request)
		if err != nil {
			return fmt.Errorf("%s cannot be reached: %w", r.url, withoutURL(err))
		}
		response.Body.Close()
		moved, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			return r.judge(response, service)
		}
		rest, isRepository := strings.CutSuffix(moved.Path, "/info/refs")
		moved = &url.URL{Scheme: moved.Scheme, Host: moved.Host, Path: rest}
		if !isRepository || moved.Host != r.url.Host || moved.Scheme != r.url.Scheme {
			return fmt.Errorf("%s leads on to %s. If that is the repository, give that address", r.url, moved)
		}
		r.url = moved
	}
	return fmt.Errorf("%s redirects too often", r.url)
}

func (r *remote) judge(response *http.Response, service string) error {
	right := map[string]string{fetching: "read", pushing: "push to"}[service]
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound:
		return fmt.Errorf("%s answered %d %s. If the address is right, Halley needs a token that may %s it: halley secret set NAME --host %s",
			r.url, status, http.StatusText(status), right, r.url.Host)
	case status != http.StatusOK:
		return fmt.Errorf("%s answered %d %s", r.url, status, http.StatusText(status))
	case !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+service+"-advertisement"):
		return fmt.Errorf("%s is not a git repository. Give the address that git clone takes", r.url)
	}
	return nil
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// relayed stands for the remote in the arguments of talk.
const relayed = "halley-relay:"

// talk runs a git command whose requests go through the remote's client. git
// itself is given only a loopback address, and never sees a credential.
func (r *remote) talk(ctx context.Context, g git, service string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	way := &relay{remote: r, service: service, prefix: "/" + rand.Text()}
	server := &http.Server{Handler: way, ReadHeaderTimeout: requestTimeout}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	local := "http://" + listener.Addr().String() + way.prefix
	g = g.withSettings("protocol.http.allow", "always", "http.followRedirects", "false", "url."+local+".insteadOf", relayed)
	output, err := g.run(ctx, arguments...)
	server.Close()
	serving.Wait()
	if err == nil {
		return output, nil
	}
	if fault := way.firstFault(); fault != nil {
		err = fault
	}
	return output, errors.New(strings.ReplaceAll(err.Error(), local, r.url.String()))
}

// relay passes on the requests of one service of one repository, for whoever
// knows its prefix.
type relay struct {
	remote          *remote
	service, prefix string

	mu    sync.Mutex
	fault error
}

func (w *relay) firstFault() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fault
}

func (w *relay) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	rest, known := strings.CutPrefix(in.URL.RequestURI(), w.prefix)
	if asked := in.Method + " " + rest; !known || asked != "GET /info/refs?service="+w.service && asked != "POST /"+w.service {
		http.NotFound(out, in)
		return
	}
	// After a fault, git must not get to try a write again.
	err := w.firstFault()
	if err == nil {
		err = w.forward(out, in, rest)
	}
	if err != nil {
		w.mu.Lock()
		w.fault = err
		w.mu.Unlock()
		panic(http.ErrAbortHandler)
	}
}

func (w *relay) forward(out http.ResponseWriter, in *http.Request, rest string) error {
	request, err := http.NewRequestWithContext(in.Context(), in.Method, w.remote.url.String()+rest, in.Body)
	if err != nil {
		return err
	}
	request.ContentLength = in.ContentLength
	for _, name := range []string{"Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "User-Agent"} {
		if value := in.Header.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := w.remote.client.Do(request)
	if err != nil {
		return fmt.Errorf("%s gave no answer: %w", w.remote.url, withoutURL(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return w.remote.judge(response, w.service)
	}
	out.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	size, err := io.Copy(out, io.LimitReader(response.Body, w.remote.maxBytes+1))
	if size > w.remote.maxBytes {
		return fmt.Errorf("%s has more than %s of history, which is too much for a task", w.remote.url, humanize.Bytes(uint64(w.remote.maxBytes)))
	}
	return err
}

// heads returns the server's branches among those named, and its default one.
func (r *remote) heads(ctx context.Context, g git, names ...string) (tips map[string]string, defaultBranch string, err error) {
	arguments := []string{"ls-remote", "--symref", relayed, "HEAD"}
	for _, name := range names {
		arguments = append(arguments, branchRef+name)
	}
	output, err := r.talk(ctx, g, fetching, arguments...)
	tips = map[string]string{}
	for line := range strings.SplitSeq(output, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if branch, symbolic := strings.CutPrefix(value, "ref: "+branchRef); symbolic && ref == "HEAD" {
			defaultBranch = branch
		} else if branch, ok := strings.CutPrefix(ref, branchRef); ok && !symbolic {
			tips[branch] = value
		}
	}
	return tips, defaultBranch, err
}
