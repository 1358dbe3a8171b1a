package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"halley/internal/checkpoint"
	"halley/internal/event"
	"halley/internal/sandbox"
	"halley/internal/store"
)

// Fork starts a new task from an answer of another: its conversation up to
// there, and its workspace as it then was. Turns count from 1, and 0 is the last.
func (s *Service) Fork(ctx context.Context, owner, id string, turn int) (string, error) {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return "", err
	}
	folded, err := s.fold(ctx, row)
	if err != nil {
		return "", err
	}
	turns := len(folded.answers)
	if turns == 0 {
		return "", &ConflictError{"The task has given no answer yet to fork from."}
	}
	if turn = cmp.Or(turn, turns); turn < 1 || turn > turns {
		return "", &InputError{Message: fmt.Sprintf("The task has no turn %d. Its last is %d.", turn, turns)}
	}
	from := folded.answers[turn-1]
	if from.CheckpointError != "" {
		return "", &ConflictError{fmt.Sprintf("The files of turn %d were not kept (%s). Fork from another turn.", turn, from.CheckpointError)}
	}
	fork := store.NewID()
	forked := event.TaskForked{From: row.ID, Turn: turn, Options: inherited(folded.options)}
	if err = checkpoint.Restore(s.cfg, row.ID, fork, from.Checkpoint); err == nil {
		ctx = context.WithoutCancel(ctx)
		err = s.engine.Wake(ctx, fork, func(tx store.Tx) error {
			if err := tx.CreateTask(ctx, fork, owner, row.Goal, ""); err != nil {
				return err
			}
			if err := tx.CopyLog(ctx, row.ID, fork, from.seq); err != nil {
				return err
			}
			return tx.Post(ctx, fork, event.Draft{Agent: event.Main, Body: forked})
		})
	}
	if err != nil {
		return "", errors.Join(err, sandbox.RemoveTask(s.cfg, fork))
	}
	return fork, nil
}

// inherited leaves out all that lets a task act outside its workspace.
func inherited(options event.Options) event.Options {
	mode := options.Mode
	if mode == event.Auto {
		mode = event.Ask
	}
	return event.Options{
		Model: options.Model, BudgetUSD: options.BudgetUSD, Mode: mode, OnRequest: options.OnRequest,
		TimeoutSeconds: options.TimeoutSeconds, Schema: options.Schema,
	}
}

// takeCheckpoint keeps the workspace as it is at an answer.
func (a *activation) takeCheckpoint(ended *event.TaskEnded) {
	var previous string
	a.locked(func(s *state) {
		for _, answer := range s.answers {
			previous = cmp.Or(answer.Checkpoint, previous)
		}
	})
	var err error
	if ended.Checkpoint, err = checkpoint.Take(a.service.cfg, a.claim.ID, previous); err != nil {
		ended.CheckpointError = err.Error()
		a.locked(func(*state) {
			a.add(event.Main, event.Notice{Text: "No fork can start from this answer, since its files could not be kept: " + err.Error()})
		})
	}
}
