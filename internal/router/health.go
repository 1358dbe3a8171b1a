package router

import (
	"sync"
	"time"

	"halley/internal/llm"
)

const (
	// A failed model goes to the back of every chain for this long, or for as
	// long as its provider asked, up to longestAside.
	shortestAside = 5 * time.Minute
	longestAside  = time.Hour
	// windowLife is how long a window that an error named is believed.
	windowLife = 10 * time.Minute
)

// health is what recent attempts have shown, by the name of a model or of a
// provider. Its zero value is ready for use.
type health struct {
	mu      sync.Mutex
	records map[string]record
}

type record struct {
	asideUntil time.Time
	// streams counts the replies being written, and replies the finished ones.
	streams, replies int
	lastReply        time.Time
	window           int
	windowUntil      time.Time
}

func (h *health) get(name string) record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.records[name]
}

func (h *health) update(name string, change func(*record)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.records == nil {
		h.records = map[string]record{}
	}
	changed := h.records[name]
	change(&changed)
	h.records[name] = changed
}

// ordered moves the models that are set aside to the back. None is dropped, so
// a fault that the user has mended is never held against the only model.
func (h *health) ordered(models []llm.Model) []llm.Model {
	now := time.Now()
	return preferring(models, func(model llm.Model) bool {
		return !h.get(model.Name()).asideUntil.After(now) && !h.get(model.Provider).asideUntil.After(now)
	})
}

func (h *health) setAside(name string, asked time.Duration) {
	h.update(name, func(r *record) { r.asideUntil = time.Now().Add(min(max(asked, shortestAside), longestAside)) })
}

func (h *health) replied(model llm.Model) {
	for _, name := range []string{model.Name(), model.Provider} {
		h.update(name, func(r *record) { r.replies, r.lastReply, r.asideUntil = r.replies+1, time.Now(), time.Time{} })
	}
}

func (h *health) learnWindow(model llm.Model, window int) {
	h.update(model.Name(), func(r *record) { r.window, r.windowUntil = window, time.Now().Add(windowLife) })
}

// window is the model's window, or the smaller one that its server has named.
func (h *health) window(model llm.Model) int {
	if learned := h.get(model.Name()); learned.windowUntil.After(time.Now()) {
		return min(model.Context, learned.window)
	}
	return model.Context
}
