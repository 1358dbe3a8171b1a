package task

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"halley/internal/event"
	"halley/internal/history"
)

// state is a task as its log tells it.
type state struct {
	seq     int64
	options event.Options
	// since is when the user last started or resumed the task.
	since  time.Time
	paused bool
	// stopping is the ending that the user has asked for, until it is recorded.
	stopping *event.TaskEnded
	ended    *event.TaskEnded
	parked   *event.TaskParked

	agents map[string]*agentState
	// subagents holds them all in the order of their start, and working those
	// that have not finished.
	subagents []*agentState
	working   []*agentState
	// calls holds what open calls have recorded.
	calls   map[string]*callState
	open    []*request
	denials map[string]*event.RequestSettled
	sources []event.SourceAdded

	// notices are those of this turn, and limit the first that keeps it from
	// being done.
	notices map[string]bool
	limit   string
	// outages counts the times in a row that no model could be reached.
	outages   int
	estimated bool
	// exempt is set once the user has let this turn go past the budgets that it
	// shares with other tasks.
	exempt bool
	// answers are the endings that a fork can start from.
	answers []answer
}

type answer struct {
	seq int64
	event.TaskEnded
}

type agentState struct {
	id      string
	talk    history.Conversation
	costUSD float64
	replied bool
	// started is empty for the orchestrator.
	started  event.AgentStarted
	finished *event.AgentFinished
}

// callState is keyed by the keys that the tool chose.
type callState struct {
	started bool
	// resumable is set once it has waited or recorded progress.
	resumable bool
	notes     map[string]json.RawMessage
	workers   map[string]*agentState
	requests  map[string]*request
	effects   []*effect
}

type request struct {
	agent string
	event.RequestOpened
	settled *event.RequestSettled
}

// The keys of requests that hold the whole task and end by themselves.
const (
	sharedBudget = "shared-budget"
	noRoom       = "no-room"
	lockedVault  = "locked-vault"
	noModel      = "no-model"
	// noKey is noModel for a cause in the server's own settings or environment.
	noKey = "no-key"
)

// needsNobody reports whether a request only tells of a fault that is being waited out.
func needsNobody(opened event.RequestOpened) bool {
	return opened.Kind == event.Stuck && (!opened.Until.IsZero() || opened.Key == noRoom)
}

// holdsTask reports whether every agent waits for the request, not just a call.
func (r *request) holdsTask() bool { return r.Call == "" }

type effect struct {
	event.EffectIntended
	finished *event.EffectFinished
}

func newState() *state {
	return &state{
		agents:  map[string]*agentState{event.Main: {id: event.Main}},
		calls:   map[string]*callState{},
		notices: map[string]bool{},
		denials: map[string]*event.RequestSettled{},
	}
}

func (s *state) main() *agentState { return s.agents[event.Main] }

func (s *state) call(id string) *callState {
	if s.calls[id] == nil {
		s.calls[id] = &callState{
			notes: map[string]json.RawMessage{}, workers: map[string]*agentState{}, requests: map[string]*request{},
		}
	}
	return s.calls[id]
}

func (c *callState) effect(key string) *effect {
	for _, effect := range c.effects {
		if effect.Key == key {
			return effect
		}
	}
	return nil
}

// held returns the open request that the whole task waits for, if any.
func (s *state) held() *request {
	if index := slices.IndexFunc(s.open, (*request).holdsTask); index >= 0 {
		return s.open[index]
	}
	return nil
}

func (s *state) openRequest(id string) *request {
	if index := slices.IndexFunc(s.open, func(r *request) bool { return r.ID == id }); index >= 0 {
		return s.open[index]
	}
	return nil
}

func (s *state) apply(e event.Event) error {
	body, err := e.Decode()
	if err != nil {
		return err
	}
	s.seq = e.Seq
	if s.agents[e.Agent] == nil {
		s.agents[e.Agent] = &agentState{id: e.Agent}
	}
	agent := s.agents[e.Agent]
	agent.talk.Apply(e.Seq, body)
	s.applyToTask(e.Time, body)
	s.applyToAgent(agent, body)
	s.applyToCall(agent, body)
	return nil
}

func (s *state) applyToTask(at time.Time, body event.Body) {
	s.parked = nil
	switch body := body.(type) {
	case event.TaskCreated:
		s.options = body.Options
	case event.TaskForked:
		s.options = body.Options
	case event.TaskRestored:
		s.paused = true
		for _, call := range s.calls {
			maps.DeleteFunc(call.requests, func(_ string, r *request) bool {
				return r.Kind == event.Approval && r.settled != nil && r.settled.Decision == event.Approved
			})
		}
	case event.RequestOpened:
		if s.options.OnRequest == event.FailOnRequest && s.stopping == nil && !needsNobody(body) {
			s.stopping = &event.TaskEnded{Status: event.Failed, Reason: "The task was to fail if it needed the user, and it does: " + body.Summary}
		}
	case event.Message:
		if body.From == event.FromUser {
			s.goOn(at)
		}
	case event.TaskResumed:
		s.goOn(at)
		s.options.Model = cmp.Or(body.Model, s.options.Model)
		if body.BudgetUSD != nil {
			s.options.BudgetUSD = *body.BudgetUSD
			s.exempt = s.exempt || s.held() != nil && s.held().Key == sharedBudget
		}
	case event.TaskPaused:
		s.paused = true
	case event.TaskCancelled:
		s.stopping = &event.TaskEnded{Status: event.Cancelled, Reason: cmp.Or(body.Reason, event.CancelledByUser)}
	case event.TaskParked:
		s.parked = &body
	case event.TaskEnded:
		s.ended, s.stopping, s.paused, s.exempt = &body, nil, false, false
		if isAnswer(body.Status) {
			s.answers = append(s.answers, answer{s.seq, body})
		}
	case event.Notice:
		s.notices[body.Text] = true
		if body.Limiting {
			s.limit = cmp.Or(s.limit, body.Text)
		}
	case event.SourceAdded:
		s.sources = append(s.sources, body)
	case event.RequestSettled:
		s.settle(at, body)
	}
}

func isAnswer(status event.Status) bool { return status == event.Done || status == event.Partial }

// goOn follows anything by which the user lets the task work.
func (s *state) goOn(at time.Time) {
	if s.ended != nil {
		s.ended, s.limit, s.notices = nil, "", map[string]bool{}
	}
	s.since, s.paused, s.outages = at, false, 0
	s.main().talk.Refresh()
	for _, subagent := range s.working {
		subagent.talk.Window = 0
	}
}

func (s *state) settle(at time.Time, settled event.RequestSettled) {
	asked := s.openRequest(settled.ID)
	if asked == nil {
		return
	}
	asked.settled = &settled
	s.open = slices.DeleteFunc(s.open, func(r *request) bool { return r == asked })
	switch {
	case settled.Decision == event.Withdrawn:
		return
	case settled.Decision == event.Denied && asked.holdsTask():
		s.stopping = &event.TaskEnded{Status: event.Partial, Reason: "Going on was denied. " + asked.Summary}
	case settled.Decision == event.Denied:
		s.denials[settled.ID] = &settled
	case asked.holdsTask() && asked.Key == sharedBudget:
		s.exempt = true
	case asked.Kind == event.Budget:
		s.options.BudgetUSD = asked.BudgetUSD
	}
	if s.paused || asked.holdsTask() {
		s.goOn(at)
	}
}

func (s *state) applyToAgent(agent *agentState, body event.Body) {
	switch body := body.(type) {
	case event.AgentStarted:
		agent.started = body
		s.subagents, s.working = append(s.subagents, agent), append(s.working, agent)
		s.call(body.Call).workers[body.Key] = agent
	case event.AgentFinished:
		agent.finished = &body
		agent.talk = history.Conversation{Model: agent.talk.Model}
		s.working = slices.DeleteFunc(s.working, func(other *agentState) bool { return other == agent })
	case event.ModelReplied:
		agent.costUSD, agent.replied = agent.costUSD+body.CostUSD, true
		s.outages, s.estimated = 0, s.estimated || body.Estimated
	case event.HistoryCompacted:
		agent.costUSD += body.CostUSD
	}
}

func (s *state) applyToCall(agent *agentState, body event.Body) {
	switch body := body.(type) {
	case event.CallStarted:
		s.call(body.Call).started = true
	case event.CallWaiting:
		s.call(body.Call).resumable = true
	case event.CallNoted:
		s.call(body.Call).notes[body.Key] = body.Value
		s.call(body.Call).resumable = true
	case event.CallFinished:
		delete(s.calls, body.Call)
	case event.EffectIntended:
		call := s.call(body.Call)
		call.effects = append(call.effects, &effect{EffectIntended: body})
	case event.EffectFinished:
		if effect := s.call(body.Call).effect(body.Key); effect != nil {
			effect.finished = &body
		}
	case event.RequestOpened:
		opened := &request{agent: agent.id, RequestOpened: body}
		s.open = append(s.open, opened)
		if !opened.holdsTask() {
			s.call(body.Call).requests[body.Key] = opened
		} else if body.Key == noModel || body.Key == noKey {
			s.outages++
		}
	}
}
