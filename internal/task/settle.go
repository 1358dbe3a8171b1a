package task

import (
	"context"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/store"
)

// Requests returns all that wait for the owner, the oldest first.
func (s *Service) Requests(ctx context.Context, owner string) ([]Request, error) {
	rows, err := s.db.OpenRequests(ctx, owner)
	requests := make([]Request, len(rows))
	for i, row := range rows {
		requests[i] = requestOf(row.Task, row.RequestOpened)
	}
	return requests, err
}

func requestOf(task string, opened event.RequestOpened) Request {
	return Request{
		ID: opened.ID, Task: task, Kind: opened.Kind, Summary: opened.Summary, Content: opened.Content, Options: opened.Options,
		Grant: opened.Grant, NeedsGrant: opened.NeedsGrant, Trial: opened.Trial, Secret: opened.Secret,
	}
}

// Settle decides a request, at most once, and returns the task that goes on.
func (s *Service) Settle(ctx context.Context, owner string, settled event.RequestSettled) (string, error) {
	request, err := s.db.FindRequest(ctx, owner, typedID(settled.ID))
	if err != nil {
		return "", translated(err, settled.ID)
	}
	conflict := &ConflictError{fmt.Sprintf("Request %s is already settled.", request.ID)}
	if request.Settled {
		return "", conflict
	}
	settled.ID, settled.Text = request.ID, strings.TrimSpace(settled.Text)
	if err := checkDecision(request.RequestOpened, settled); err != nil {
		return "", err
	}
	grant, err := s.grantOf(ctx, owner, request, &settled)
	if err != nil {
		return "", err
	}
	if request.Secret != nil && settled.Decision == event.Answered {
		if err := s.secrets.Keep(ctx, owner, *request.Secret, settled.Text); err != nil {
			return "", err
		}
		settled.Text = ""
	}
	settled.Text = s.mask(ctx, owner, settled.Text)
	err = s.engine.Wake(ctx, request.Task, func(tx store.Tx) error {
		if err := tx.Post(ctx, request.Task, event.Draft{Agent: event.Main, Body: settled}); err != nil {
			return err
		}
		wasOpen, err := tx.SettleRequest(ctx, request.ID)
		if err == nil && !wasOpen {
			return conflict
		}
		if err == nil && grant != nil {
			_, err = policy.AddGrant(ctx, tx, owner, *grant)
		}
		return err
	})
	if err == nil && grant != nil && grant.Task == "" {
		err = s.reconsider(ctx, owner)
	}
	return request.Task, err
}

func checkDecision(request event.RequestOpened, settled event.RequestSettled) error {
	decision, kind := settled.Decision, request.Kind
	switch {
	case decision != event.Approved && decision != event.Denied && decision != event.Answered:
		return &InputError{Message: "Approve, deny or answer the request."}
	case decision == event.Approved && kind == event.Question:
		return &InputError{Message: "This request is a question. Answer it, or deny it."}
	case decision == event.Answered && kind != event.Question && kind != event.Stuck:
		return &InputError{Message: "This request needs a yes or a no. Approve it, or deny it."}
	case decision == event.Answered && settled.Text == "":
		return &InputError{Message: "The answer is empty."}
	case settled.Scope != event.Once && (decision != event.Approved || request.Grant == ""):
		return &InputError{Message: "This request can only be settled once. It makes no grant."}
	}
	return checkLength(settled.Text)
}

// grantOf returns the grant that a decision gives, if any, and sets its scope.
func (s *Service) grantOf(ctx context.Context, owner string, request store.Request, settled *event.RequestSettled) (*policy.Given, error) {
	if settled.Decision != event.Approved || request.Grant == "" {
		return nil, nil
	}
	row, err := s.find(ctx, owner, request.Task)
	if err != nil {
		return nil, err
	}
	switch {
	case settled.Scope != event.Once:
	case request.Trial:
		settled.Scope = event.ForSchedule
	case request.NeedsGrant:
		settled.Scope = event.ForTask
	}
	grant := &policy.Given{Grant: request.Grant}
	switch settled.Scope {
	case event.Once:
		return nil, nil
	case event.ForTask:
		grant.Task = row.ID
	case event.ForSchedule:
		if grant.Schedule = row.Schedule; row.Schedule == "" {
			return nil, &InputError{Message: "This task is not a run of a schedule. Approve it once, for the task or always."}
		}
	case event.Always:
	default:
		return nil, &InputError{Message: fmt.Sprintf("There is no scope %q. Use task, schedule or always.", settled.Scope)}
	}
	return grant, nil
}
