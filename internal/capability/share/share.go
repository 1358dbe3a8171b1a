package share

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/tool"
)

// Clients returns the host's way out for a task, which adds its owner's
// credentials. call is empty while the task is being made.
type Clients func(owner, task, call string) *http.Client

// Service shares folders and repositories with tasks.
type Service struct {
	cfg     *config.Config
	clients Clients
	limits  limits
	// applying keeps two tasks from both finding one original unchanged.
	applying sync.Mutex
}

// New returns a Service. It touches nothing until a task shares something.
func New(cfg *config.Config, clients Clients) *Service {
	return &Service{cfg: cfg, clients: clients, limits: limits{entries: 50_000, bytes: 1_000_000_000}}
}

// Tools returns apply_changes and open_pull_request.
func (s *Service) Tools() []tool.Tool { return []tool.Tool{s.applyTool(), s.pullTool()} }

// Prepare copies what a new task shares into its workspace, and returns what
// the orchestrator should know of it.
func (s *Service) Prepare(ctx context.Context, owner, task string, options event.Options) (string, error) {
	var briefings []string
	if len(options.Shares) > 0 {
		briefing, err := s.copyFolders(ctx, task, options)
		if err != nil {
			return "", err
		}
		briefings = append(briefings, briefing)
	}
	if options.Repo != "" {
		briefing, err := s.cloneRepository(ctx, owner, task, options)
		if err != nil {
			return "", err
		}
		briefings = append(briefings, briefing)
	}
	return strings.Join(briefings, "\n\n"), nil
}

// putToUser is Cause, and also reports whether the user said no. A request that
// ends in any other way leaves the matter open.
func putToUser(ctx context.Context, call *tool.Call, key string, action tool.Action, send func(context.Context) (string, error)) (text string, denied bool, err error) {
	sent := false
	text, err = call.Cause(ctx, key, action, func(ctx context.Context) (string, error) {
		sent = true
		return send(ctx)
	})
	if errors.Is(err, tool.ErrWithdrawn) {
		return "", false, fmt.Errorf("%w If you do ask again, put your answer to them in the same reply as the call.", err)
	}
	return text, err != nil && !sent && !errors.Is(err, tool.ErrWaiting) && ctx.Err() == nil, err
}

// private is a path in the task's root that no command can reach.
func (s *Service) private(task, name string) string {
	return filepath.Join(s.cfg.Task(task).Root, "share", name)
}

func refuse(format string, values ...any) error {
	return &tool.InputError{Message: fmt.Sprintf(format, values...)}
}
