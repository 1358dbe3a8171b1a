package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"halley/internal/agent"
	"halley/internal/config"
	"halley/internal/engine"
	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/tool"
)

// Sandboxes is what a task's life means for its commands.
type Sandboxes interface {
	// Release says that the task has parked or, if finished, ended its turn.
	Release(task string, finished bool)
	Kill(task string)
}

// Secrets is what a task asks of the vault.
type Secrets interface {
	// Keep stores the answer to a form.
	Keep(ctx context.Context, owner string, form event.SecretForm, value string) error
	// Check returns why nothing could be kept under a form.
	Check(form event.SecretForm) error
	// Mask hides the owner's secrets in a text.
	Mask(ctx context.Context, owner, text string) (string, error)
}

// Parts are what a Service is made of.
type Parts struct {
	Config    *config.Config
	Store     *store.Store
	Models    agent.Models
	Sandboxes Sandboxes
	Secrets   Secrets
}

// Service is every task of one server. Its methods take a task's or a request's
// id, or a beginning of it that only one has.
type Service struct {
	cfg        *config.Config
	db         *store.Store
	models     agent.Models
	tools      []tool.Tool
	sandboxes  Sandboxes
	secrets    Secrets
	extensions []Extension
	engine     *engine.Engine
	feed       feed
	allowances *policy.Allowances
	// scaling lets one large image be in memory at a time.
	scaling sync.Mutex
}

// New returns a service that runs nothing until Start.
func New(ctx context.Context, parts Parts) (*Service, error) {
	s := &Service{
		cfg: parts.Config, db: parts.Store, models: parts.Models, secrets: parts.Secrets, sandboxes: parts.Sandboxes,
		allowances: policy.NewAllowances(parts.Store, parts.Config.Budget.DayUSD()),
		feed:       feed{followers: map[string]map[chan Update]bool{}},
	}
	var err error
	s.engine, err = engine.New(ctx, s.db, s.drive)
	return s, err
}

// Start takes up the tasks that were running, and the timers.
func (s *Service) Start(ctx context.Context) error {
	if err := s.engine.Start(ctx, s.timerHandlers()); err != nil {
		return err
	}
	// A full disk must not keep the server from starting, and the tasks have their timers.
	if err := s.retryKeyless(ctx); err != nil {
		slog.Warn("tasks that wait for a key cannot be woken", "error", err)
	}
	return nil
}

// Busy reports whether any task has work to do or a timer set.
func (s *Service) Busy(ctx context.Context) bool { return s.engine.Busy(ctx) }

// Working is Busy without the timers that are not due yet.
func (s *Service) Working(ctx context.Context) bool { return s.engine.Working(ctx) }

// Close interrupts the running tasks, which go on at the next start.
func (s *Service) Close() error { return s.engine.Close() }

// OpenWorkspace gives access to a task's files.
func (s *Service) OpenWorkspace(ctx context.Context, owner, id string) (*sandbox.Workspace, error) {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	return sandbox.OpenWorkspace(s.cfg, row.ID)
}

func (s *Service) find(ctx context.Context, owner, id string) (store.Task, error) {
	row, err := s.db.FindTask(ctx, owner, typedID(id))
	return row, translated(err, id)
}

func typedID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

func translated(err error, id string) error {
	if errors.Is(err, store.ErrAmbiguous) {
		return &InputError{Message: fmt.Sprintf("More than one id begins with %q. Give more of it.", id)}
	}
	return err
}

func (s *Service) fold(ctx context.Context, row store.Task) (*state, error) {
	folded := newState()
	return folded, s.db.Events(ctx, row.ID, 0, row.Seq, folded.apply)
}

// errUnwanted rolls back a post that the task has no use for.
var errUnwanted = errors.New("unwanted")

// post wakes a task with an event, if wanted holds for its status.
func (s *Service) post(ctx context.Context, id string, wanted func(event.Status) bool, drafts ...event.Draft) error {
	err := s.engine.Wake(ctx, id, func(tx store.Tx) error {
		row, err := tx.LockTask(ctx, id)
		if err != nil {
			return err
		}
		if !wanted(row.Status) {
			return errUnwanted
		}
		return tx.Post(ctx, id, drafts...)
	})
	if errors.Is(err, errUnwanted) {
		return nil
	}
	return translated(err, id)
}

func isOpen(status event.Status) bool { return !status.Ended() }

// mask hides the owner's secrets. While the vault cannot be opened, it gives
// none to any host either, and tasks wait before their next step.
func (s *Service) mask(ctx context.Context, owner, text string) string {
	if text == "" {
		return text
	}
	masked, err := s.secrets.Mask(context.WithoutCancel(ctx), owner, text)
	if err != nil {
		slog.Warn("secrets cannot be masked", "error", err)
		return text
	}
	return masked
}
