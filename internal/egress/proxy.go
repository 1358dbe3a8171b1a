package egress

import (
	"context"
	"net/http"
	"sync"

	"halley/internal/config"
	"halley/internal/store"
	"halley/internal/vault"
)

// Secrets is what the proxy asks of the vault.
type Secrets interface {
	Reveal(ctx context.Context, owner string) ([]vault.Revealed, error)
	Masker(ctx context.Context, owner string) (*vault.Masker, error)
}

// Origin says for whom a request is made. Without a task, it is not logged.
type Origin struct{ Owner, Task, Call string }

// Proxy sends the requests of commands and of Halley's own tools. It is safe for
// concurrent use.
type Proxy struct {
	cfg       *config.Config
	guard     *Guard
	secrets   Secrets
	traffic   *trafficLog
	authority func() (*authority, error)

	mu sync.Mutex
	// sessions is keyed by token.
	sessions map[string]*Session
}

// NewProxy returns the proxy for cfg.Network, or a *config.Error. It starts nothing.
func NewProxy(cfg *config.Config, db *store.Store, secrets Secrets) (*Proxy, error) {
	guard, err := New(cfg)
	if err != nil {
		return nil, err
	}
	return &Proxy{
		cfg: cfg, guard: guard, secrets: secrets, traffic: &trafficLog{db: db},
		authority: sync.OnceValues(newAuthority), sessions: map[string]*Session{},
	}, nil
}

// Close stores what is left of the log.
func (p *Proxy) Close() error { return p.traffic.close() }

// Client is for requests that Halley itself makes for a task. It adds credentials,
// masks and logs. Consent is left to the caller. A write is sent once: it is
// neither tried again nor redirected.
func (p *Proxy) Client(origin Origin) *http.Client { return p.client(origin, anySecret) }

// ReadingClient is Client for reads that nobody approved. It refuses whatever
// would need consent from a command, also where a redirect leads to it, and leaves
// out the secrets whose reads need consent.
func (p *Proxy) ReadingClient(origin Origin) *http.Client {
	client := p.client(origin, trustsReads)
	next := client.Transport
	client.Transport = roundTripper(func(request *http.Request) (*http.Response, error) {
		// Classifying replaces the body, and the caller's request must stay as it is.
		request = request.Clone(request.Context())
		v, err := classify(request, func(string) bool { return false })
		if err == nil && v.external {
			err = errNotARead
		}
		if err != nil {
			closeBody(request)
			p.logFailure(request.Context(), origin, Exchange{Method: request.Method, URL: shownURL(request.URL)}, err)
			return nil, err
		}
		return next.RoundTrip(request)
	})
	return client
}

const errNotARead = deniedError("the request asks the server to change something, and only reads go out this way. " +
	"If a command such as curl sends it, the user is asked")

func (p *Proxy) client(origin Origin, usable func(vault.Revealed) bool) *http.Client {
	return &http.Client{
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			how := sending{origin: origin, usable: usable, once: !isReadMethod(request.Method)}
			if crossedHosts(request) {
				how.usable = noSecret
			}
			return p.send(request, how)
		}),
		CheckRedirect: func(_ *http.Request, earlier []*http.Request) error {
			if !isReadMethod(earlier[0].Method) || len(earlier) > maxRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

const maxRedirects = 10

// crossedHosts reports whether redirects have led to a request from another site.
func crossedHosts(request *http.Request) bool {
	for hop := request.Response; hop != nil; hop = hop.Request.Response {
		if from := hop.Request.URL; from.Scheme != request.URL.Scheme || hostOf(from) != hostOf(request.URL) {
			return true
		}
	}
	return false
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
