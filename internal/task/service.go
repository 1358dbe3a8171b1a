package task

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"halley/internal/agent"
	"halley/internal/config"
	"halley/internal/engine"
	"halley/internal/event"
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

// Parts are what a Service is made of.
type Parts struct {
	Config    *config.Config
	Store     *store.Store
	Models    agent.Models
	Tools     []tool.Tool
	Sandboxes Sandboxes
}

// Service is every task of one server. Its methods take a task's or a request's
// id, or a beginning of it that only one has.
type Service struct {
	cfg       *config.Config
	db        *store.Store
	models    agent.Models
	tools     []tool.Tool
	sandboxes Sandboxes
	engine    *engine.Engine
	feed      feed
	// scaling lets one large image be in memory at a time.
	scaling sync.Mutex
}

// Start returns a service that has taken up the tasks that were running.
func Start(ctx context.Context, parts Parts) (*Service, error) {
	s := &Service{
		cfg: parts.Config, db: parts.Store, models: parts.Models, tools: parts.Tools, sandboxes: parts.Sandboxes,
		feed: feed{followers: map[string]map[chan Update]bool{}},
	}
	var err error
	if s.engine, err = engine.New(ctx, s.db, s.drive); err != nil {
		return nil, err
	}
	if err := s.engine.Start(ctx); err != nil {
		return nil, errors.Join(err, s.engine.Close())
	}
	return s, nil
}

// Busy reports whether any task has work to do or a timer set.
func (s *Service) Busy(ctx context.Context) bool { return s.engine.Busy(ctx) }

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

// newID is short enough to type, and never begins like a flag.
func newID() string { return strings.ToLower(rand.Text()[:10]) }

func (s *Service) find(ctx context.Context, owner, id string) (store.Task, error) {
	row, err := s.db.FindTask(ctx, owner, typedID(id))
	return row, translated(err, id)
}

func typedID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

func translated(err error, id string) error {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return ErrNotFound
	case errors.Is(err, store.ErrAmbiguous):
		return &InputError{fmt.Sprintf("More than one id begins with %q. Give more of it.", id)}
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
func (s *Service) post(ctx context.Context, id string, wanted func(event.Status) bool, draft event.Draft) error {
	err := s.engine.Wake(ctx, id, func(tx store.Tx) error {
		row, err := tx.LockTask(ctx, id)
		if err != nil {
			return err
		}
		if !wanted(row.Status) {
			return errUnwanted
		}
		return tx.Post(ctx, id, draft)
	})
	if errors.Is(err, errUnwanted) {
		return nil
	}
	return translated(err, id)
}

func isOpen(status event.Status) bool { return !status.Ended() }
