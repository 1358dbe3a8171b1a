package task

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"halley/internal/agent"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// Message is what the user says to a task.
type Message struct {
	Text  string
	Files []Upload
	// Change holds the options that are different from this message on.
	Change event.TaskResumed
}

// Send gives the orchestrator the user's words: at its next step if it is
// working, and otherwise as a new turn.
func (s *Service) Send(ctx context.Context, owner, id string, message Message) error {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	if strings.TrimSpace(message.Text) == "" && len(message.Files) == 0 {
		return &InputError{Message: "The message is empty."}
	}
	if err := s.checkChange(ctx, message.Change); err != nil {
		return err
	}
	if err := s.checkFits(ctx, row, message); err != nil {
		return err
	}
	files, err := s.saveUploads(row.ID, message.Files)
	if err != nil {
		return err
	}
	drafts := []event.Draft{{Agent: event.Main, Body: s.maskMessage(ctx, owner, event.Message{From: event.FromUser, Text: message.Text, Files: files})}}
	if message.Change != (event.TaskResumed{}) {
		// It comes second, when the turn is open. No agent starts between the two.
		drafts = append(drafts, event.Draft{Agent: event.Main, Body: message.Change})
	}
	return s.post(ctx, row.ID, func(event.Status) bool { return true }, drafts...)
}

// checkFits refuses a message that would crowd the window for good, since no
// compaction drops the user's words.
func (s *Service) checkFits(ctx context.Context, row store.Task, message Message) error {
	const alwaysFits = 2000
	text := message.Text
	if err := checkLength(text); err != nil || len(text) <= alwaysFits {
		return err
	}
	folded, err := s.fold(ctx, row)
	if err != nil {
		return err
	}
	models, err := s.models.Chain(ctx, agent.Orchestrator.Role, cmp.Or(message.Change.Model, folded.options.Model))
	if err == nil && llm.EstimateText(text) > models[0].Context/2 {
		return &InputError{Message: fmt.Sprintf("The message is too long for the window of %s. Put it in a file and attach that.", models[0].Name())}
	}
	return err
}

// Nudge has a task's waiting calls run again, because what they wait for may
// have come.
func (s *Service) Nudge(ctx context.Context, id string) error { return s.post(ctx, id, isOpen) }

// Pause interrupts a task until it is resumed or sent a message.
func (s *Service) Pause(ctx context.Context, owner, id string) error {
	return s.tell(ctx, owner, id, isOpen, event.TaskPaused{})
}

// Resume lets a task go on that is paused, stuck, failed or partly done.
func (s *Service) Resume(ctx context.Context, owner, id string, resumed event.TaskResumed) error {
	if err := s.checkChange(ctx, resumed); err != nil {
		return err
	}
	var status event.Status
	err := s.tell(ctx, owner, id, func(now event.Status) bool {
		status = now
		return resumable(now)
	}, resumed)
	if err == nil && !resumable(status) && resumed != (event.TaskResumed{}) {
		return &InputError{Message: unchanged(status)}
	}
	return err
}

func unchanged(status event.Status) string {
	return fmt.Sprintf("The task is %s, so its model and budget were not changed. Give them with the next message, to `halley send`.", status)
}

func (s *Service) checkChange(ctx context.Context, change event.TaskResumed) error {
	if err := checkBudget(change.BudgetUSD); err != nil || change.Model == "" {
		return err
	}
	_, err := s.models.Chain(ctx, agent.Orchestrator.Role, change.Model)
	return err
}

// Cancel ends a task's agents and processes. Its files stay.
func (s *Service) Cancel(ctx context.Context, owner, id string) error {
	return s.Stop(ctx, owner, id, "")
}

// Stop is Cancel with a reason that is not the user's own wish.
func (s *Service) Stop(ctx context.Context, owner, id, reason string) error {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	if row.Status.Ended() { // It may still have processes that it was asked to keep.
		s.sandboxes.Kill(row.ID)
	}
	return s.tell(ctx, owner, row.ID, isOpen, event.TaskCancelled{Reason: reason})
}

func (s *Service) tell(ctx context.Context, owner, id string, wanted func(event.Status) bool, body event.Body) error {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	return s.post(ctx, row.ID, wanted, event.Draft{Agent: event.Main, Body: body})
}

// Remove deletes a task with its log and its files. What it spent stays in the ledger.
func (s *Service) Remove(ctx context.Context, owner, id string) error {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	release, err := s.db.HoldFiles(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer s.feed.publish(row.ID, Update{})
	return s.engine.Exclude(ctx, row.ID, func() error {
		s.sandboxes.Kill(row.ID)
		// The files go first, so that none is ever left without a task to remove it by.
		if err := sandbox.RemoveTask(s.cfg, row.ID); err != nil {
			return err
		}
		return s.db.DeleteTask(context.WithoutCancel(ctx), row.ID)
	})
}
