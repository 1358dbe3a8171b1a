package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"

	"halley/internal/agent"
	"halley/internal/event"
	"halley/internal/tool"
)

// maxRunningSubagents bounds memory and connections. Others wait their turn.
const maxRunningSubagents = 20

// crew is the goroutines of a task's agents. An agent that waits has none: it
// is started afresh once something has happened. Only stir is for use outside
// the activation's own goroutine.
type crew struct {
	running map[string]context.CancelFunc
	exits   chan exit
	// stirs counts the happenings, and waitedAt holds the count at which each
	// waiting agent last found nothing to do.
	stirs    *atomic.Int64
	waitedAt map[string]int64
	changed  chan struct{}
}

// exit is how an agent's goroutine ended.
type exit struct {
	id    string
	stirs int64
	// ending is set if the orchestrator has ended its turn.
	ending *agent.Ending
}

func newCrew() crew {
	return crew{
		running: map[string]context.CancelFunc{}, exits: make(chan exit),
		stirs: new(atomic.Int64), waitedAt: map[string]int64{}, changed: make(chan struct{}, 1),
	}
}

// stir says that a waiting agent may now be able to go on.
func (c crew) stir() {
	c.stirs.Add(1)
	c.notify()
}

func (c crew) notify() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// startAgents gives a goroutine to each agent that may have something to do.
func (a *activation) startAgents(ctx context.Context) error {
	stirs := a.crew.stirs.Load()
	var ready []*agent.Agent
	a.locked(func(s *state) {
		if s.ended != nil || s.paused || s.held() != nil {
			return
		}
		for _, member := range append([]*agentState{s.main()}, s.working...) {
			waitedAt, waits := a.crew.waitedAt[member.id]
			hasRoom := member.id == event.Main || len(a.crew.running)+len(ready) < maxRunningSubagents
			if a.crew.running[member.id] == nil && hasRoom && (!waits || waitedAt != stirs) {
				ready = append(ready, a.newAgent(s, member))
			}
		}
	})
	if len(ready) == 0 {
		return nil
	}
	if err := a.openWorkspace(); err != nil {
		return err
	}
	for _, member := range ready {
		ctx, cancel := context.WithCancel(ctx)
		a.crew.running[member.ID] = cancel
		go func() { a.crew.exits <- exit{id: member.ID, stirs: stirs, ending: a.work(ctx, member)} }()
	}
	return nil
}

func (a *activation) newAgent(s *state, member *agentState) *agent.Agent {
	built := &agent.Agent{
		ID: member.id, Task: a.claim.ID, Host: host{a, member},
		Models: a.service.models,
	}
	for _, t := range a.service.tools {
		if t.Offered == nil || t.Offered(s.options) {
			built.Capabilities = append(built.Capabilities, t)
		}
	}
	if member.id == event.Main {
		built.Kind, built.Schema = agent.Orchestrator, s.options.Schema
	} else {
		built.Kind, _ = agent.Subagent(member.started.Kind)
	}
	return built
}

// work runs an agent and records what came of it, but for the end of the
// orchestrator's turn, which it returns.
func (a *activation) work(ctx context.Context, member *agent.Agent) *agent.Ending {
	var ending agent.Ending
	err := guarded(func() (err error) {
		ending, err = member.Run(ctx)
		return err
	})
	if ctx.Err() != nil || errors.Is(err, tool.ErrWaiting) {
		return nil
	}
	// Whatever failed on a full disk deserves another try.
	if err != nil && a.checkRoom() != nil {
		return nil
	}
	if a.holdForOutage(member.ID, err) {
		return nil
	}
	if stuck, ok := errors.AsType[*agent.StuckError](err); ok {
		if member.ID == event.Main {
			a.hold(event.RequestOpened{Kind: event.Stuck, Summary: stuck.Reason})
			return nil
		}
		ending = agent.Ending{Status: event.Partial, Reason: stuck.Reason}
	} else if err != nil {
		ending = agent.Ending{Status: event.Failed, Reason: err.Error()}
	}
	if member.ID == event.Main {
		return &ending
	}
	a.finishSubagent(member.ID, ending)
	return nil
}

// guarded keeps a fault in one agent or tool from ending the server.
func guarded(run func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("a task panicked", "fault", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("Halley met a fault of its own (%v). The server's log has the details.", fault)
		}
	}()
	return run()
}

func (a *activation) retire(exit exit) {
	a.crew.running[exit.id]()
	delete(a.crew.running, exit.id)
	if exit.ending != nil {
		a.conclude(*exit.ending)
	} else {
		a.crew.waitedAt[exit.id] = exit.stirs
	}
}

func (a *activation) interrupt() {
	for _, cancel := range a.crew.running {
		cancel()
	}
}

// halt interrupts every agent and waits for them. The log lets each go on later.
func (a *activation) halt() {
	a.interrupt()
	for len(a.crew.running) > 0 {
		delete(a.crew.running, (<-a.crew.exits).id)
	}
	clear(a.crew.waitedAt)
}
