package task

import (
	"context"

	"halley/internal/event"
	"halley/internal/store"
)

const (
	forkNote = "The task was forked here. The workspace is as it was at your last answer. Running processes, installed packages, " +
		"approvals and grants are gone, and shared folders and the repository are now plain copies."
	restoreNote = "The task was restored from a backup. Work done after the backup is lost, but what it sent stays sent: " +
		"check before you send anything again."
)

// takeInbox appends what was posted to the task, in order.
func (a *activation) takeInbox(ctx context.Context) error {
	// What was taken before must have left the inbox.
	if err := a.sync(); err != nil {
		return err
	}
	inbox, err := a.db.Inbox(ctx, a.claim.ID)
	if err != nil {
		return err
	}
	for _, posted := range inbox {
		if posted.Type == (store.Knock{}).Type() {
			a.locked(func(*state) { a.pending.Taken = posted.Seq })
			continue
		}
		body, err := posted.Decode()
		if err != nil {
			return err
		}
		var stopping *event.TaskEnded
		a.locked(func(s *state) {
			a.admit(s, posted.Agent, body)
			a.pending.Taken, stopping = posted.Seq, s.stopping
			a.budget.SetLimit(store.Dollars(s.options.BudgetUSD))
		})
		// A message that follows a cancellation opens a new turn.
		if stopping != nil {
			a.stopTurn(*stopping)
		}
	}
	if len(inbox) > 0 {
		a.crew.stir()
	}
	return nil
}

// admit appends a posted event, unless the task has moved on since.
func (a *activation) admit(s *state, agent string, body event.Body) {
	switch body := body.(type) {
	case event.Message:
		if body.From == event.FromUser {
			// The user's words take the place of a decision.
			a.withdraw(func(r *request) bool { return r.agent == event.Main })
		} else if s.ended != nil || s.agents[agent] == nil || s.agents[agent].finished != nil {
			return
		}
		a.add(agent, body)
	case event.TaskResumed:
		a.admitResumed(s, body)
	case event.RequestSettled:
		asked := s.openRequest(body.ID)
		if asked == nil {
			return
		}
		a.add(asked.agent, body)
		if asked.holdsTask() && body.Decision != event.Denied && body.Text != "" {
			a.add(event.Main, event.Message{From: event.FromUser, Text: body.Text})
		}
	case event.TaskForked:
		a.add(agent, body, event.Message{From: event.FromHalley, Text: forkNote})
	case event.TaskRestored:
		if s.ended == nil {
			a.add(agent, body, event.Message{From: event.FromHalley, Text: restoreNote})
		}
	default:
		if s.ended == nil {
			a.add(agent, body)
		}
	}
}

func (a *activation) admitResumed(s *state, resumed event.TaskResumed) {
	ended := s.ended
	if ended != nil && !resumable(ended.Status) {
		if resumed != (event.TaskResumed{}) { // The turn ended while this was on its way.
			a.add(event.Main, event.Notice{Text: unchanged(ended.Status)})
		}
		return
	}
	if ended == nil && !s.paused && s.held() == nil && resumed == (event.TaskResumed{}) {
		return
	}
	a.add(event.Main, resumed)
	a.withdraw((*request).holdsTask)
	if ended != nil && s.main().talk.Answered() {
		a.add(event.Main, event.Message{From: event.FromHalley, Text: "The user asks you to go on and finish the task. It had ended for this reason: " + ended.Reason})
	}
}

func resumable(status event.Status) bool { return status != event.Done && status != event.Cancelled }
