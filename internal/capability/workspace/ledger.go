package workspace

import (
	"crypto/sha256"
	"sync"
)

type digest = [sha256.Size]byte

// ledger knows which version of each file of a task its agents last saw, so
// that one does not undo another's work without having seen it.
type ledger struct {
	// changing is held through a write or an edit.
	changing sync.Mutex

	mu    sync.Mutex
	clock int
	views map[viewKey]view
	// writers has the last agent to write or edit each file.
	writers map[string]act
	// running counts each agent's commands; ran is when its last one ended.
	running, ran map[string]int
}

type viewKey struct{ agent, name string }

type view struct {
	content digest
	at      int
}

type act struct {
	agent string
	at    int
}

func newLedger() *ledger {
	return &ledger{views: map[viewKey]view{}, writers: map[string]act{}, running: map[string]int{}, ran: map[string]int{}}
}

func (l *ledger) saw(agent, name string, content digest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clock++
	l.views[viewKey{agent, name}] = view{content, l.clock}
}

func (l *ledger) wrote(agent, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clock++
	l.writers[name] = act{agent, l.clock}
}

// commandRuns notes that the agent may change any file until ended is called.
func (l *ledger) commandRuns(agent string) (ended func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[agent]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.clock++
		l.running[agent]--
		l.ran[agent] = l.clock
	}
}

// unseenChange reports whether the file may hold another agent's work that this
// one has not seen. Which files a command changes is not known, so a change
// counts as another's if another ran a command in the meantime.
func (l *ledger) unseenChange(agent, name string, current digest) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen, hasSeen := l.views[viewKey{agent, name}]
	if hasSeen && seen.content == current {
		return false
	}
	if last, found := l.writers[name]; found && last.at > seen.at {
		return true
	}
	for other, count := range l.running {
		if hasSeen && other != agent && (count > 0 || l.ran[other] > seen.at) {
			return true
		}
	}
	return false
}
