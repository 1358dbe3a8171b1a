package egress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"halley/internal/store"
	"halley/internal/tool"
	"halley/internal/vault"
)

const (
	// maxUnsent is how many requests of one command may wait, and maxUnsentBody
	// how large each may be. A larger one needs a grant.
	maxUnsent     = 20
	maxUnsentBody = 16 << 20
)

var (
	errHeld = errors.New("this request has not been sent yet. When the command ends the user is asked, " +
		"and if they approve, Halley sends it once and shows the response. Do not repeat it.")
	errNeedsGrant = errors.New("this has not been sent, because it needs the user's grant or follows a request that waits. They are asked when the command ends.")
)

// Unsent is a request that waits for consent. It holds no credential, and is
// stored in tasks' logs as JSON.
type Unsent struct {
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header,omitempty"`
	// Body names a blob of the task.
	Body string `json:"body,omitempty"`
	// Secrets gives, by header, the name of each secret that will be added.
	Secrets map[string]string `json:"secrets,omitempty"`
	Target  *tool.Target      `json:"target,omitempty"`
	// NeedsGrant says that it cannot be sent alone. Its command must run again.
	NeedsGrant bool `json:"needs_grant,omitempty"`
	// Updates says which references a push would change.
	Updates []string `json:"updates,omitempty"`
	// Repeats counts the identical requests that followed, which are dropped.
	Repeats int `json:"repeats,omitempty"`
}

func newUnsent(request *http.Request, v verdict) Unsent {
	u := Unsent{
		Method: request.Method, URL: shownURL(request.URL), Header: request.Header.Clone(),
		Secrets: map[string]string{}, Target: v.target, NeedsGrant: v.needsGrant,
	}
	for _, credential := range v.credentials {
		u.Header.Del(credential.header)
		u.Secrets[credential.header] = credential.name
	}
	return u
}

// shows keeps back a secret that was stored after the user saw the request.
func (u Unsent) shows(secret vault.Revealed) bool {
	return slices.Contains(slices.Collect(maps.Values(u.Secrets)), secret.Name)
}

func (u Unsent) repeats(earlier Unsent) bool {
	if u.NeedsGrant && earlier.NeedsGrant {
		return *u.Target == *earlier.Target
	}
	return u.Method == earlier.Method && u.URL == earlier.URL && u.Body == earlier.Body && maps.EqualFunc(u.Header, earlier.Header, slices.Equal)
}

// hold keeps a request until TakeUnsent, and returns what the command is told.
func (s *Session) hold(u Unsent, request *http.Request) error {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.mu.Lock()
	s.behind = true
	s.mu.Unlock()
	if s.CountUnsent() >= maxUnsent {
		return deniedError(fmt.Sprintf("%d requests of this command already wait for the user, so further ones were dropped", maxUnsent))
	}
	if err := s.keepBody(&u, request); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.held, u.repeats); i >= 0 {
		s.held[i].Repeats++
	} else {
		s.held = append(s.held, u)
	}
	if u.NeedsGrant {
		return errNeedsGrant
	}
	return errHeld
}

func (s *Session) keepBody(u *Unsent, request *http.Request) error {
	if request == nil {
		return nil
	}
	if !u.NeedsGrant {
		// The response will go to a model, which reads no compression.
		u.Header.Set("Accept-Encoding", "identity")
	}
	if request.Body == nil {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, maxUnsentBody+1))
	switch {
	case err != nil:
		return fmt.Errorf("its body broke off: %w", err)
	case !u.NeedsGrant && len(body) <= maxUnsentBody:
		u.Body, err = s.proxy.blobs(s.origin.Task).Put(body)
		return err
	case u.Target == nil:
		return deniedError(fmt.Sprintf("a request that overrides its method can have at most %d MB", maxUnsentBody>>20))
	case strings.HasSuffix(request.URL.Path, gitPush):
		u.Updates = pushedReferences(body)
	}
	u.NeedsGrant = true
	return nil
}

func (p *Proxy) blobs(task string) store.Blobs { return store.Blobs(p.cfg.Task(task).Blobs) }

// TakeUnsent hands over the requests that have waited since it was last called.
func (s *Session) TakeUnsent() []Unsent {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.held
	s.held = nil
	return held
}

// CountUnsent is how many TakeUnsent would return.
func (s *Session) CountUnsent() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held)
}

func (p *Proxy) bodyOf(task string, u Unsent) ([]byte, error) {
	if u.Body == "" {
		return nil, nil
	}
	body, err := p.blobs(task).Get(u.Body)
	if err != nil {
		return nil, errors.New("its stored body cannot be read")
	}
	return body, nil
}

// Send sends a stored request once. The caller must have the user's consent.
// If masked is set, it is told of each secret that the response loses.
func (p *Proxy) Send(ctx context.Context, origin Origin, u Unsent, masked func(note string)) (*http.Response, error) {
	body, err := p.bodyOf(origin.Task, u)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, u.Method, u.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.GetBody = nil
	maps.Copy(request.Header, u.Header)
	return p.send(request, sending{origin: origin, usable: u.shows, once: true, masked: masked})
}
