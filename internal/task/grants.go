package task

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/store"
	"halley/internal/tool"
)

// Grant is a standing consent.
type Grant = policy.Given

// Grants returns all that the owner has given, the oldest first.
func (s *Service) Grants(ctx context.Context, owner string) ([]Grant, error) {
	grants, err := policy.ListGrants(ctx, s.db.Reader(), owner)
	return append([]Grant{}, grants...), err
}

// Grant gives one for a task or, if taskID is empty, until it is revoked.
func (s *Service) Grant(ctx context.Context, owner, text, taskID string) (given Grant, err error) {
	if err := s.checkGrant(text); err != nil {
		return given, err
	}
	if taskID != "" {
		row, err := s.find(ctx, owner, taskID)
		if err != nil {
			return given, err
		}
		taskID = row.ID
	}
	err = s.db.Write(ctx, func(tx store.Tx) (err error) {
		given, err = policy.AddGrant(ctx, tx, owner, Grant{Grant: text, Task: taskID})
		return err
	})
	if err != nil {
		return given, err
	}
	return given, s.reconsider(ctx, owner)
}

// Revoke takes a grant back. It holds from the next action on.
func (s *Service) Revoke(ctx context.Context, owner, id string) error {
	return translated(s.db.Write(ctx, func(tx store.Tx) error { return policy.Revoke(ctx, tx, owner, typedID(id)) }), id)
}

func (s *Service) checkGrant(text string) error {
	grant, err := policy.ParseGrant(text)
	if err == nil && grant.Tool != "" && !slices.ContainsFunc(s.tools, func(t tool.Tool) bool { return t.Name == grant.Tool }) {
		return &InputError{Message: fmt.Sprintf("There is no tool named %q to grant. For a host, give its whole name or its port.", grant.Tool)}
	}
	return err
}

// reconsider wakes the tasks that wait for an approval, which a new grant may cover.
func (s *Service) reconsider(ctx context.Context, owner string) error {
	requests, err := s.db.OpenRequests(ctx, owner)
	for _, request := range requests {
		if request.Kind == event.Approval && request.Grant != "" {
			if failed := s.Nudge(ctx, request.Task); !errors.Is(failed, ErrNotFound) {
				err = errors.Join(err, failed)
			}
		}
	}
	return err
}
