package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"halley/internal/tool"
	"halley/internal/vault"
)

// sending is how one request is to be sent.
type sending struct {
	origin Origin
	// usable picks among the secrets of the request's host.
	usable func(vault.Revealed) bool
	// once rules out the replays that net/http makes on a reused connection.
	once bool
	// masked, if set, is told in a sentence of each secret that the response loses.
	masked func(note string)
}

// send is the only way by which a credential leaves.
func (p *Proxy) send(request *http.Request, how sending) (*http.Response, error) {
	ctx := request.Context()
	entry := Exchange{Method: cmp.Or(request.Method, http.MethodGet), URL: shownURL(request.URL)}
	out := request.Clone(ctx)
	masker, err := p.secrets.Masker(ctx, how.origin.Owner)
	var cover *cover
	if err == nil {
		cover, entry.Secrets, err = p.prepare(out, how, masker.Telling(p.noteMasking(ctx, how, entry)))
	}
	if err != nil {
		closeBody(request)
		p.logFailure(ctx, how.origin, entry, err)
		return nil, err
	}

	var connected atomic.Bool
	out = out.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	response, err := p.guard.roundTrip(out, how.once)
	if err == nil {
		response, err = cover.apply(response)
	}
	if err != nil {
		if err = maskError(masker, err); !connected.Load() {
			entry.Secrets = nil
		} else if how.once {
			err = fmt.Errorf("%w; %w", err, tool.ErrUnanswered)
		}
		p.logFailure(ctx, how.origin, entry, err)
		return nil, err
	}
	response.Request = request
	entry.Outcome, entry.Status = Sent, response.StatusCode
	p.log(ctx, how.origin, entry)
	return response, nil
}

// noteMasking says, once for each secret, that a response is not as its server
// sent it. The value may have been there by chance.
func (p *Proxy) noteMasking(ctx context.Context, how sending, entry Exchange) func(name string) {
	var noted sync.Map
	return func(name string) {
		if _, again := noted.LoadOrStore(name, true); again {
			return
		}
		change := fmt.Sprintf("had the value of a secret, and now has [secret %s] in its place", name)
		p.log(ctx, how.origin, Exchange{Method: entry.Method, URL: entry.URL, Outcome: Masked, Detail: "the response " + change})
		if how.masked != nil {
			how.masked(fmt.Sprintf("the response from %.300s %s. If that alters data that the user needs, tell them", entry.URL, change))
		}
	}
}

// prepare adds credentials to a request, and returns their names with what will
// mask the response.
func (p *Proxy) prepare(out *http.Request, how sending, masker *vault.Masker) (*cover, []string, error) {
	if out.Host != "" && hostOf(&url.URL{Scheme: out.URL.Scheme, Host: out.Host}) != hostOf(out.URL) {
		return nil, nil, errOtherHost(out.Host)
	}
	own, err := p.secretsFor(out.Context(), how.origin.Owner, out.URL)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, credential := range credentialsFor(out, own, how.usable) {
		out.Header.Set(credential.header, credential.value)
		names = append(names, credential.name)
	}
	return newCover(out, masker, own), names, nil
}

// deniedError is a refusal that no setting lifts.
type deniedError string

func (e deniedError) Error() string { return string(e) }

func errOtherHost(header string) error {
	return deniedError(fmt.Sprintf("the Host header %.200q does not name the host that is connected to", header))
}

func isRefusal(err error) bool {
	_, bySettings := errors.AsType[*RefusedError](err)
	_, denied := errors.AsType[deniedError](err)
	return bySettings || denied
}

func closeBody(request *http.Request) {
	if request.Body != nil {
		request.Body.Close()
	}
}

// TargetOf returns what a grant must cover for a request.
func TargetOf(method string, address *url.URL) *tool.Target {
	return &tool.Target{Method: method, Host: hostOf(address), Path: cmp.Or(address.EscapedPath(), "/")}
}

// hostOf spells a URL's host as grants and secrets do: with a port unless that is 443.
func hostOf(address *url.URL) string {
	host := hostPort(address)
	if to, err := parseDestination(host); err == nil {
		host = to.String()
	}
	if address.Scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return host
}

func shownURL(address *url.URL) string {
	shown := *address
	shown.User, shown.Fragment = nil, ""
	return shown.String()
}
