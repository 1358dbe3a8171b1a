package task

import (
	"context"
	"fmt"
	"strings"

	"halley/internal/agent"
	"halley/internal/event"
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
		return &InputError{"The message is empty."}
	}
	if err := checkLength(text); err != nil {
		return err
	}
	files, err := s.saveUploads(row.ID, uploads)
	if err != nil {
		return err
	}
	always := func(event.Status) bool { return true }
	return s.tell(ctx, owner, row.ID, always, event.Message{From: event.FromUser, Text: text, Files: files})
}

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
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return err
	}
	if row.Status.Ended() { // It may still have processes that it was asked to keep.
		s.sandboxes.Kill(row.ID)
	}
	return s.tell(ctx, owner, row.ID, isOpen, event.TaskCancelled{})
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

// Settle decides a request, at most once, and returns the task that goes on.
func (s *Service) Settle(ctx context.Context, owner, id string, decision event.Decision, text string) (string, error) {
	request, err := s.db.FindRequest(ctx, owner, typedID(id))
	if err != nil {
		return "", translated(err, id)
	}
	if err := checkDecision(request.Kind, decision, text); err != nil {
		return "", err
	}
	err = s.engine.Wake(ctx, request.Task, func(tx store.Tx) error {
		settled := event.RequestSettled{ID: request.ID, Decision: decision, Text: strings.TrimSpace(text)}
		if err := tx.Post(ctx, request.Task, event.Draft{Agent: event.Main, Body: settled}); err != nil {
			return err
		}
		wasOpen, err := tx.SettleRequest(ctx, request.ID)
		if err == nil && !wasOpen {
			return &ConflictError{fmt.Sprintf("Request %s is already settled.", request.ID)}
		}
		return err
	})
	return request.Task, translated(err, id)
}

func checkDecision(kind event.RequestKind, decision event.Decision, text string) error {
	switch {
	case decision != event.Approved && decision != event.Denied && decision != event.Answered:
		return &InputError{"Approve, deny or answer the request."}
	case decision == event.Approved && kind == event.Question:
		return &InputError{"This request is a question. Answer it, or deny it."}
	case decision == event.Answered && kind != event.Question && kind != event.Stuck:
		return &InputError{"This request needs a yes or a no. Approve it, or deny it."}
	case decision == event.Answered && strings.TrimSpace(text) == "":
		return &InputError{"The answer is empty."}
	}
	return checkLength(text)
}
