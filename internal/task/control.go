package task

import (
	"context"
	"fmt"
	"strings"

	"halley/internal/agent"
	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// Send gives the orchestrator the user's words: at its next step if it is
// working, and otherwise as a new turn.
func (s *Service) Send(ctx context.Context, owner, id, text string, uploads []Upload) error {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" && len(uploads) == 0 {
		return &InputError{Message: "The message is empty."}
	}
	if err := s.checkFits(ctx, row, text); err != nil {
		return err
	}
	files, err := s.saveUploads(row.ID, uploads)
	if err != nil {
		return err
	}
	always := func(event.Status) bool { return true }
	return s.tell(ctx, owner, row.ID, always, s.maskMessage(ctx, owner, event.Message{From: event.FromUser, Text: text, Files: files}))
}

// checkFits refuses a message that would crowd the window for good, since no
// compaction drops the user's words.
func (s *Service) checkFits(ctx context.Context, row store.Task, text string) error {
	const alwaysFits = 2000
	if err := checkLength(text); err != nil || len(text) <= alwaysFits {
		return err
	}
	folded, err := s.fold(ctx, row)
	if err != nil {
		return err
	}
	models, err := s.models.Chain(ctx, agent.Orchestrator.Role, folded.options.Model)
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
	if err := checkBudget(resumed.BudgetUSD); err != nil {
		return err
	}
	if resumed.Model != "" {
		if _, err := s.models.Chain(ctx, agent.Orchestrator.Role, resumed.Model); err != nil {
			return err
		}
	}
	return s.tell(ctx, owner, id, resumable, resumed)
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
