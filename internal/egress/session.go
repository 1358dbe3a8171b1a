package egress

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"halley/internal/tool"
)

// maxNotes is how many different refusals, and how many maskings, a session remembers.
const maxNotes = 5

// Gate lets an external effect through if a grant covers it, as tool.Runtime does.
type Gate interface {
	Pass(ctx context.Context, action tool.Action, send func(context.Context) (string, error)) error
}

// Session is one command's use of the proxy.
type Session struct {
	proxy  *Proxy
	origin Origin
	gate   Gate
	token  string
	// ctx ends when the session is closed.
	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup
	// keeping lets one unsent body be in memory at a time.
	keeping sync.Mutex

	mu       sync.Mutex
	held     []Unsent
	refusals []string
	maskings []string
	// behind says that a request was held and is not yet settled, and halted that
	// one did not go through. Later writes must not overtake it.
	behind, halted bool
	// unanswered holds where a write went and got no answer.
	unanswered map[tool.Target]bool
	// repositories holds the URLs at which a git server has answered.
	repositories map[string]bool
}

// Open lets a command use the proxy until Close, even if ctx ends before.
// Without a gate, the command can only read.
func (p *Proxy) Open(ctx context.Context, origin Origin, gate Gate) *Session {
	s := &Session{proxy: p, origin: origin, gate: gate, token: rand.Text(), repositories: map[string]bool{}, unanswered: map[tool.Target]bool{}}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions[s.token] = s
	return s
}

// Close ends the command's connections, and waits for that.
func (s *Session) Close() {
	s.proxy.mu.Lock()
	delete(s.proxy.sessions, s.token)
	s.proxy.mu.Unlock()
	s.cancel()
	s.serving.Wait()
}

// enter returns the task's session whose token a request has, or nil. The caller
// must call serving.Done.
func (p *Proxy) enter(task string, request *http.Request) *Session {
	_, token, _ := (&http.Request{Header: http.Header{"Authorization": request.Header["Proxy-Authorization"]}}).BasicAuth()
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[token]
	if s == nil || s.origin.Task != task {
		return nil
	}
	s.serving.Add(1)
	return s
}

// Environment returns the variables that send a command's requests to the proxy
// at that address, and the placeholders of the owner's secrets.
func (s *Session) Environment(address string) []string {
	// If the vault cannot be opened, each request says so, and other commands still run.
	secrets, _ := s.proxy.secrets.Reveal(s.ctx, s.origin.Owner)
	environment := placeholders(secrets)
	proxy, direct := "http://halley:"+s.token+"@"+address, s.proxy.guard.rules.ownLoopback()
	for _, variable := range [][2]string{{"HTTP_PROXY", proxy}, {"HTTPS_PROXY", proxy}, {"NO_PROXY", direct}} {
		environment = append(environment, variable[0]+"="+variable[1], strings.ToLower(variable[0])+"="+variable[1])
	}
	return environment
}

// ownLoopback lists the hosts that mean the sandbox itself. One that
// allow_private lists means the user's machine.
func (r rules) ownLoopback() string {
	return strings.Join(slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "sandbox"}, func(host string) bool {
		address, _ := netip.ParseAddr(host)
		return slices.ContainsFunc(r.allowPrivate, func(p pattern) bool {
			return p.match(destination{host: host, port: p.port, address: address})
		})
	}), ",")
}

// Refusals returns why requests did not go out since it was last called. Many
// programs hide the answer in which the proxy said so.
func (s *Session) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusals := s.refusals
	s.refusals = nil
	return refusals
}

// Maskings says which responses have lost a secret since it was last called.
func (s *Session) Maskings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	maskings := s.maskings
	s.maskings = nil
	return maskings
}

func (s *Session) note(err error)     { s.remember(&s.refusals, err.Error()) }
func (s *Session) masked(note string) { s.remember(&s.maskings, note) }

func (s *Session) remember(notes *[]string, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text = shorten(text, maxEntryText); len(*notes) < maxNotes && !slices.Contains(*notes, text) {
		*notes = append(*notes, text)
	}
}
