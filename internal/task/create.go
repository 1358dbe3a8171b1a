package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"halley/internal/agent"
	"halley/internal/event"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/tool"
)

const (
	maxMessageBytes = 1 << 20
	maxSchemaBytes  = 64 << 10
)

// Create stores a task with its files, starts it, and returns its id.
func (s *Service) Create(ctx context.Context, owner string, spec Spec) (string, error) {
	options, err := s.options(ctx, spec)
	if err != nil {
		return "", err
	}
	id := newID()
	files, err := s.saveUploads(id, spec.Files)
	if err != nil {
		return "", errors.Join(err, sandbox.RemoveTask(s.cfg, id))
	}
	// A client that leaves now must not leave it unclear whether the task exists.
	ctx = context.WithoutCancel(ctx)
	err = s.engine.Wake(ctx, id, func(tx store.Tx) error {
		if err := tx.CreateTask(ctx, id, owner, spec.Goal); err != nil {
			return err
		}
		return tx.Post(ctx, id,
			event.Draft{Agent: event.Main, Body: event.TaskCreated{Goal: spec.Goal, Options: options}},
			event.Draft{Agent: event.Main, Body: event.Message{From: event.FromUser, Text: spec.Goal, Files: files}})
	})
	if err != nil {
		return "", errors.Join(err, sandbox.RemoveTask(s.cfg, id))
	}
	return id, nil
}

func (s *Service) options(ctx context.Context, spec Spec) (event.Options, error) {
	options := event.Options{
		Model: spec.Model, BudgetUSD: s.cfg.Budget.TaskUSD(), Mode: cmp.Or(spec.Mode, event.Ask),
		Allow: spec.Allow, TimeoutSeconds: spec.Timeout.Seconds(), Schema: spec.Schema,
	}
	if spec.BudgetUSD != nil {
		options.BudgetUSD = *spec.BudgetUSD
	}
	switch {
	case strings.TrimSpace(spec.Goal) == "":
		return options, &InputError{"The goal is empty. Say what outcome you want."}
	case !slices.Contains([]event.Mode{event.Ask, event.ReadOnly, event.Auto}, options.Mode):
		return options, &InputError{fmt.Sprintf("There is no mode %q. Use ask, read-only or auto.", options.Mode)}
	case spec.Timeout < 0:
		return options, &InputError{"The time limit is negative. Give one such as 30m."}
	}
	if err := cmp.Or(checkLength(spec.Goal), checkBudget(spec.BudgetUSD), checkSchema(spec.Schema)); err != nil {
		return options, err
	}
	_, err := s.models.Chain(ctx, agent.Orchestrator.Role, spec.Model)
	return options, err
}

func checkLength(text string) error {
	if len(text) > maxMessageBytes {
		return &InputError{fmt.Sprintf("The text is longer than %d MB. Put it in a file and attach that.", maxMessageBytes>>20)}
	}
	return nil
}

func checkBudget(usd *float64) error {
	if usd != nil && (*usd < 0 || math.IsNaN(*usd) || math.IsInf(*usd, 0)) {
		return &InputError{"The budget must be a number of dollars, 0 or more."}
	}
	return nil
}

func checkSchema(schema []byte) error {
	if len(schema) == 0 {
		return nil
	}
	if len(schema) > maxSchemaBytes {
		return &InputError{fmt.Sprintf("The schema is longer than %d KB.", maxSchemaBytes>>10)}
	}
	if _, err := tool.CompileSchema(schema); err != nil {
		return &InputError{fmt.Sprintf("The schema is not a JSON Schema that stands alone: %v.", err)}
	}
	return nil
}
