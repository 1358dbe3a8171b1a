package schedule

import (
	"context"
	"errors"
	"strings"
	"sync"

	"halley/internal/config"
	"halley/internal/document"
	"halley/internal/egress"
	"halley/internal/engine"
	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/tool"
)

// The kinds of timer whose key is a schedule.
const (
	slotTimer = "schedule"
	keepTimer = "schedule-keep"
)

// Tasks is what this package asks of *task.Service.
type Tasks interface {
	Check(ctx context.Context, created event.TaskCreated) error
	Launch(ctx context.Context, owner string, created event.TaskCreated,
		opening func(task string) ([]event.Message, error), also func(tx store.Tx, task string) error) (string, error)
	Nudge(ctx context.Context, id string) error
	RetryBudget(ctx context.Context, owner, id string) error
	Stop(ctx context.Context, owner, id, reason string) error
}

// Parts are what a Service is made of.
type Parts struct {
	Config    *config.Config
	DB        *store.Store
	Tasks     Tasks
	Outbox    *notify.Outbox
	Proxy     *egress.Proxy
	Sandboxes *sandbox.Manager
	Documents *document.Reader
	// Key returns the installation's secret key for a purpose.
	Key func(purpose string) ([]byte, error)
}

// Service is every schedule and webhook of one server. Its methods take a
// schedule's id, or a beginning of it that only one has.
type Service struct {
	Parts
	// turns holds a channel for each schedule, which is full while its files are in use.
	turns sync.Map
	// failedStarts counts, for each schedule, the tries to start the run that is due.
	failedStarts sync.Map
}

// New returns a service that does nothing until its timers are due.
func New(parts Parts) *Service { return &Service{Parts: parts} }

// Tools returns pause_and_wait and schedule_cron.
func (s *Service) Tools() []tool.Tool { return []tool.Tool{s.waitTool(), s.scheduleTool()} }

// Timers returns the handlers of this package's timers.
func (s *Service) Timers() map[string]engine.TimerHandler {
	return map[string]engine.TimerHandler{slotTimer: s.atSlot, keepTimer: s.afterRun, hookTimer: s.wakeForHook}
}

// holding calls work with a schedule as it now is, one call at a time.
func (s *Service) holding(ctx context.Context, owner, id string, work func(record) error) error {
	stored, _ := s.turns.LoadOrStore(id, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r, err := find(ctx, s.DB.Reader(), owner, id)
	if err != nil {
		return err
	}
	return work(r)
}

// holdingFor is holding for a timer, which goes if its schedule has.
func (s *Service) holdingFor(ctx context.Context, timer store.Timer, work func(record) error) error {
	found := false
	err := s.holding(ctx, timer.Owner, timer.Key, func(r record) error {
		found = true
		return work(r)
	})
	if !found && errors.Is(err, store.ErrNotFound) {
		return s.DB.Write(ctx, func(tx store.Tx) error { return tx.ClearTimer(ctx, timer.Kind, timer.Key) })
	}
	return err
}

func typedID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

func unambiguous(err error, id string) error {
	if errors.Is(err, store.ErrAmbiguous) {
		return refuse("More than one id begins with %q. Give more of it.", id)
	}
	return err
}
