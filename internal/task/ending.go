package task

import (
	"cmp"
	"slices"

	"halley/internal/agent"
	"halley/internal/event"
)

// conclude ends the turn with the orchestrator's answer.
func (a *activation) conclude(ending agent.Ending) {
	ended := event.TaskEnded{Status: ending.Status, Answer: ending.Answer, Reason: ending.Reason}
	overtaken := false
	a.locked(func(s *state) {
		overtaken = ended.Status != event.Failed && !s.main().talk.Answered()
		if ended.Status == event.Done && s.limit != "" {
			ended.Status, ended.Reason = event.Partial, s.limit
		}
	})
	// Something was said while the answer was being checked, so the agent goes on.
	if !overtaken {
		a.stopTurn(ended)
	}
}

// stopTurn ends whatever still runs, and leaves the log so that a later turn
// can build on it: every call has a result, and no request is open.
func (a *activation) stopTurn(ended event.TaskEnded) {
	if ended.Status == event.Cancelled {
		// The sandbox goes first, so that no agent waits for a command to end politely.
		a.interrupt()
		a.service.sandboxes.Kill(a.claim.ID)
	}
	a.halt()
	if isAnswer(ended.Status) {
		ended.Reason = a.service.withLeftBehind(a.claim.Task, ended.Reason)
	}
	if a.openWorkspace() == nil {
		ended.Files = host{activation: a}.Files("outputs")
	}
	if isAnswer(ended.Status) {
		a.takeCheckpoint(&ended)
	}
	a.locked(func(s *state) {
		a.withdraw(func(*request) bool { return true })
		for _, subagent := range slices.Clone(s.working) {
			a.abandonCalls(s, subagent)
			a.recordFinish(s, subagent, event.AgentFinished{Status: event.Cancelled, Reason: cmp.Or(ended.Reason, "The task ended.")})
		}
		a.abandonCalls(s, s.main())
		a.add(event.Main, ended)
	})
}

func (a *activation) abandonCalls(s *state, member *agentState) {
	for _, call := range member.talk.OpenCalls() {
		for _, effect := range s.call(call.ID).effects {
			if effect.finished == nil {
				a.add(member.id, event.Notice{Text: "Halley cannot tell whether this took place, and will not send it again: " + effect.Summary})
			}
		}
		text := "The task was stopped before this call had finished." + sentSoFar(s.call(call.ID))
		a.recordResult(s, member, event.CallFinished{Call: call.ID, Tool: call.Name, Text: text, Failed: true}, nil)
	}
}
