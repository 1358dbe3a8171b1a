package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"halley/internal/agent"
	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/tool"
)

// maxSummaryBytes is the most of a subagent's reply that enters its parent's context.
const maxSummaryBytes = 2500

// Start implements tool.Runtime.
func (r *runtime) Start(_ context.Context, key string, worker tool.Worker) (standing tool.WorkerState, err error) {
	if r.member.id != event.Main {
		return standing, errors.New("A subagent cannot start subagents.")
	}
	if _, known := agent.Subagent(worker.Type); !known {
		return standing, fmt.Errorf("There is no subagent of the type %q.", worker.Type)
	}
	if strings.TrimSpace(worker.Brief) == "" {
		return standing, errors.New("The brief is empty.")
	}
	r.locked(func(s *state) {
		workers := s.call(r.call).workers
		if workers[key] == nil {
			r.add(fmt.Sprintf("%s-%d", worker.Type, len(s.subagents)+1),
				event.AgentStarted{Kind: worker.Type, Brief: worker.Brief, Parent: r.member.id, Call: r.call, Key: key, Background: worker.Background},
				event.Message{From: event.FromParent, Text: worker.Brief})
			r.crew.notify()
		}
		started := workers[key]
		standing.ID = started.id
		if started.finished != nil {
			standing.Finished, standing.Failed, standing.Report = true, started.finished.Status != event.Done, started.report()
			r.collected[started] = true
		}
	})
	return standing, nil
}

// finishSubagent puts a subagent's result in the workspace and reports it.
func (a *activation) finishSubagent(id string, ending agent.Ending) {
	var member *agentState
	a.locked(func(s *state) {
		member = s.agents[id]
		ending.Answer = cmp.Or(ending.Answer, strings.TrimSpace(llm.TextOf(member.talk.LastReply().Parts)))
	})
	finished := event.AgentFinished{Status: ending.Status, Reason: ending.Reason, Path: "agents/" + id + "/result.md"}
	replyPath := finished.Path
	wroteResult := host{activation: a}.Exists(finished.Path)
	if wroteResult {
		replyPath = "agents/" + id + "/reply.md"
	}
	finished.Summary = history.Shorten(ending.Answer, maxSummaryBytes, "\n[… the whole reply is in "+replyPath+" …]\n")
	if !wroteResult || finished.Summary != ending.Answer {
		text := strings.TrimSpace(ending.Answer+"\n\n"+ending.Reason) + "\n"
		if _, err := a.workspace.WriteFile(replyPath, strings.NewReader(text)); err != nil {
			finished.Status, finished.Path = event.Partial, ""
			finished.Reason = fmt.Sprintf("Its reply could not be saved: %v.", err)
		}
	}
	a.locked(func(s *state) { a.recordFinish(s, member, finished) })
	a.crew.stir()
}

// recordFinish also delivers the report, unless a call waits to collect it.
// Both are stored together, so that it arrives exactly once. It needs the lock.
func (a *activation) recordFinish(s *state, member *agentState, finished event.AgentFinished) {
	a.add(member.id, finished)
	if member.started.Background || s.calls[member.started.Call] == nil {
		a.deliver(member)
	}
}

func (a *activation) deliver(member *agentState) {
	a.add(member.started.Parent, event.Message{From: event.FromHalley, Text: member.report()})
}

func (m *agentState) report() string {
	report := fmt.Sprintf("Subagent %s has finished.", m.id)
	if m.finished.Status != event.Done {
		report = fmt.Sprintf("Subagent %s did not finish (%s). %s", m.id, m.finished.Status, m.finished.Reason)
	}
	if m.finished.Path != "" {
		report += "\nIts result is in " + m.finished.Path
	}
	if m.finished.Summary != "" {
		report += "\nIt reports:\n\n" + m.finished.Summary
	}
	return report
}
