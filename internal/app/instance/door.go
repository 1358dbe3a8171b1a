package instance

import (
	"context"
	"net/http"
	"sync"
	"time"

	"halley/internal/api"
)

// door counts a server's clients, and shuts when the server leaves. Counting
// and shutting under one lock means that no request slips in behind a decision
// that the server is idle.
type door struct {
	leaving chan struct{}

	mu       sync.Mutex
	present  clients
	visits   int
	lastLeft time.Time
	farewell string
	// changed is closed and replaced whenever a client leaves.
	changed chan struct{}
}

// clients is a count of what is open.
type clients struct{ lines, requests int }

func newDoor() *door {
	return &door{leaving: make(chan struct{}), changed: make(chan struct{}), lastLeft: time.Now()}
}

// admit counts each call of next as the given clients, or refuses it if the door is shut.
func (d *door) admit(as clients, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !d.enter(as) {
			w.Header().Set("Retry-After", "1")
			api.Leaving().Write(w)
			return
		}
		defer d.exit(as)
		next.ServeHTTP(w, r)
	})
}

func (d *door) enter(as clients) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.farewell != "" {
		return false
	}
	d.present.lines += as.lines
	d.present.requests += as.requests
	d.visits++
	return true
}

func (d *door) exit(as clients) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.present.lines -= as.lines
	d.present.requests -= as.requests
	d.lastLeft = time.Now()
	close(d.changed)
	d.changed = make(chan struct{})
}

// await waits until no request and at most so many lines are open. It returns
// how many visits there have been, or false if ctx ends first.
func (d *door) await(ctx context.Context, lines int) (visits int, ok bool) {
	for {
		d.mu.Lock()
		present, visits, changed := d.present, d.visits, d.changed
		d.mu.Unlock()
		if present.requests == 0 && present.lines <= lines {
			return visits, true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, false
		}
	}
}

func (d *door) lastUse() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lastLeft
}

// shut refuses all requests from now on. The first farewell stands.
func (d *door) shut(farewell string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shutLocked(farewell)
}

// shutUnlessVisited shuts the door if nobody came since await counted visits.
func (d *door) shutUnlessVisited(visits int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.visits == visits {
		d.shutLocked(api.EndReconnect)
	}
	return d.farewell != ""
}

func (d *door) shutLocked(farewell string) {
	if d.farewell == "" {
		d.farewell = farewell
		close(d.leaving)
	}
}

// Leaving is closed once the door is shut.
func (d *door) Leaving() <-chan struct{} { return d.leaving }

// Farewell is what followers are told once the door is shut.
func (d *door) Farewell() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.farewell
}
