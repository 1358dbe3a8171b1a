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
	"halley/internal/policy"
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
	options := event.Options{
		Model: spec.Model, BudgetUSD: s.cfg.Budget.TaskUSD(), Mode: spec.Mode, Allow: spec.Allow,
		TimeoutSeconds: spec.Timeout.Seconds(), Schema: spec.Schema,
		OnRequest: spec.OnRequest, To: spec.To, Shares: spec.Shares, Repo: spec.Repo,
	}
	if spec.BudgetUSD != nil {
		options.BudgetUSD = *spec.BudgetUSD
	}
	opening := func(id string) ([]event.Message, error) {
		files, err := s.saveUploads(id, spec.Files)
		return []event.Message{{From: event.FromUser, Text: spec.Goal, Files: files}}, err
	}
	return s.Launch(ctx, owner, event.TaskCreated{Goal: spec.Goal, Options: options}, opening, nil)
}

// Launch is Create for other parts of Halley. opening may fill the workspace,
// and returns the orchestrator's first messages, the goal among them. also, if
// set, runs in the transaction that creates the task, and can refuse it.
func (s *Service) Launch(ctx context.Context, owner string, created event.TaskCreated,
	opening func(task string) ([]event.Message, error), also func(tx store.Tx, task string) error,
) (string, error) {
	created.Options.Mode = cmp.Or(created.Options.Mode, event.Ask)
	// A run whose model is missing at its slot is created all the same, and waits for it.
	if err := s.Check(ctx, created); err != nil && (created.Options.Schedule == "" || !lacksModel(err)) {
		return "", err
	}
	created.Goal = s.mask(ctx, owner, created.Goal)
	id := store.NewID()
	drafts, err := s.openingDrafts(ctx, owner, id, created, opening)
	if err == nil {
		// A client that leaves now must not leave it unclear whether the task exists.
		ctx = context.WithoutCancel(ctx)
		err = s.engine.Wake(ctx, id, func(tx store.Tx) error {
			if err := insertTask(ctx, tx, owner, id, created, drafts); err != nil || also == nil {
				return err
			}
			return also(tx, id)
		})
	}
	if err != nil {
		s.sandboxes.Kill(id)
		return "", errors.Join(err, sandbox.RemoveTask(s.cfg, id))
	}
	return id, nil
}

func (s *Service) openingDrafts(ctx context.Context, owner, id string, created event.TaskCreated, opening func(string) ([]event.Message, error)) ([]event.Draft, error) {
	briefings, err := s.prepare(ctx, owner, id, created.Options)
	if err != nil {
		return nil, err
	}
	messages, err := opening(id)
	drafts := []event.Draft{{Agent: event.Main, Body: created}}
	for _, message := range append(briefings, messages...) {
		drafts = append(drafts, event.Draft{Agent: event.Main, Body: s.maskMessage(ctx, owner, message)})
	}
	return drafts, err
}

func (s *Service) maskMessage(ctx context.Context, owner string, message event.Message) event.Message {
	message.Text = s.mask(ctx, owner, message.Text)
	for i, file := range message.Files {
		message.Files[i].Preview = s.mask(ctx, owner, file.Preview)
	}
	return message
}

func insertTask(ctx context.Context, tx store.Tx, owner, id string, created event.TaskCreated, drafts []event.Draft) error {
	if err := tx.CreateTask(ctx, id, owner, created.Goal, created.Options.Schedule); err != nil {
		return err
	}
	for _, grant := range created.Options.Allow {
		if _, err := policy.AddGrant(ctx, tx, owner, policy.Given{Grant: grant, Task: id}); err != nil {
			return err
		}
	}
	return tx.Post(ctx, id, drafts...)
}

// Check returns why a task with that goal and those options would be refused.
func (s *Service) Check(ctx context.Context, created event.TaskCreated) error {
	options := created.Options
	switch {
	case strings.TrimSpace(created.Goal) == "":
		return &InputError{Message: "The goal is empty. Say what outcome you want."}
	case !slices.Contains([]event.Mode{"", event.Ask, event.ReadOnly, event.Auto}, options.Mode):
		return &InputError{Message: fmt.Sprintf("There is no mode %q. Use ask, read-only or auto.", options.Mode)}
	case !slices.Contains([]event.OnRequest{"", event.WaitOnRequest, event.DenyOnRequest, event.FailOnRequest}, options.OnRequest):
		return &InputError{Message: fmt.Sprintf("A request cannot be met with %q. Use wait, deny or fail.", options.OnRequest)}
	case options.TimeoutSeconds < 0:
		return &InputError{Message: "The time limit is negative. Give one such as 30m."}
	}
	for _, grant := range options.Allow {
		if err := s.checkGrant(grant); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkLength(created.Goal), checkBudget(&options.BudgetUSD), checkSchema(options.Schema)); err != nil {
		return err
	}
	_, err := s.models.Chain(ctx, agent.Orchestrator.Role, options.Model)
	return err
}

func checkLength(text string) error {
	if len(text) > maxMessageBytes {
		return &InputError{Message: fmt.Sprintf("The text is longer than %d MB. Put it in a file and attach that.", maxMessageBytes>>20)}
	}
	return nil
}

func checkBudget(usd *float64) error {
	if usd != nil && (*usd < 0 || math.IsNaN(*usd) || math.IsInf(*usd, 0)) {
		return &InputError{Message: "The budget must be a number of dollars, 0 or more."}
	}
	return nil
}

func checkSchema(schema []byte) error {
	if len(schema) == 0 {
		return nil
	}
	if len(schema) > maxSchemaBytes {
		return &InputError{Message: fmt.Sprintf("The schema is longer than %d KB.", maxSchemaBytes>>10)}
	}
	if _, err := tool.CompileSchema(schema); err != nil {
		return &InputError{Message: fmt.Sprintf("The schema is not a JSON Schema that stands alone: %v.", err)}
	}
	return nil
}
