package task

import (
	"context"
	"maps"
	"strings"

	"halley/internal/engine"
	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/tool"
)

// Extension is what one part of Halley adds to the life of every task. All of
// its fields are optional.
type Extension struct {
	Tools []tool.Tool
	// Prepare fills a new task's workspace before the task is stored, and returns
	// what the orchestrator should know of that. Its error refuses the task.
	Prepare func(ctx context.Context, owner, task string, options event.Options) (briefing string, err error)
	// Observe runs in the transaction that stores a TaskEnded, a TaskParked, a
	// RequestOpened or a RequestSettled. It may only use tx.
	Observe func(ctx context.Context, tx store.Tx, task store.Task, options event.Options, stored event.Event) error
	// Timers holds the handlers of its kinds of timer.
	Timers map[string]engine.TimerHandler
	// Room returns why a task cannot take a step for lack of disk space, or nil.
	// The task waits with that message, and goes on once it is nil again.
	Room func(task string) error
	// MonthlyBudget returns the dollars that a schedule's runs may now spend in a
	// calendar month, or nil if there is no limit.
	MonthlyBudget func(ctx context.Context, owner, schedule string) (*float64, error)
}

// Extend must come before Start.
func (s *Service) Extend(extension Extension) {
	s.extensions = append(s.extensions, extension)
	s.tools = append(s.tools, extension.Tools...)
}

func (s *Service) timerHandlers() map[string]engine.TimerHandler {
	handlers := map[string]engine.TimerHandler{}
	for _, extension := range s.extensions {
		maps.Copy(handlers, extension.Timers)
	}
	return handlers
}

func (s *Service) prepare(ctx context.Context, owner, id string, options event.Options) (briefings []event.Message, err error) {
	for _, extension := range s.extensions {
		if extension.Prepare == nil {
			continue
		}
		briefing, err := extension.Prepare(ctx, owner, id, options)
		if err != nil {
			return nil, err
		}
		if briefing != "" {
			briefings = append(briefings, event.Message{From: event.FromSetup, Text: briefing})
		}
	}
	return briefings, nil
}

// withLeftBehind adds to an answer's reason, which every way of reporting it shows.
func (s *Service) withLeftBehind(task store.Task, reason string) string {
	// Like the checkpoint, this belongs to an ending that nothing interrupts.
	ctx := context.Background()
	for _, t := range s.tools {
		if t.LeftBehind == nil {
			continue
		}
		if text := t.LeftBehind(ctx, task.ID); text != "" {
			reason = strings.TrimSpace(reason + " " + s.mask(ctx, task.Owner, text))
		}
	}
	return reason
}

var observed = map[string]bool{
	event.TaskEnded{}.Type(): true, event.TaskParked{}.Type(): true,
	event.RequestOpened{}.Type(): true, event.RequestSettled{}.Type(): true,
}

func (s *Service) observe(ctx context.Context, tx store.Tx, task store.Task, options event.Options, events []event.Event) error {
	for _, stored := range events {
		for _, extension := range s.extensions {
			if extension.Observe == nil || !observed[stored.Type] {
				continue
			}
			if err := extension.Observe(ctx, tx, task, options, stored); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) room(task string) error {
	for _, extension := range s.extensions {
		if extension.Room != nil {
			if err := extension.Room(task); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) monthlyBudget(ctx context.Context, task store.Task) (*float64, error) {
	for _, extension := range s.extensions {
		if extension.MonthlyBudget != nil && task.Schedule != "" {
			return extension.MonthlyBudget(ctx, task.Owner, task.Schedule)
		}
	}
	return nil, nil
}
