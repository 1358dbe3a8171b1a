package task

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"halley/internal/agent"
	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/tool"
)

// host is an activation as one agent sees it. It implements agent.Host.
type host struct {
	*activation
	member *agentState
}

func (h host) Conversation() (talk history.Conversation) {
	h.locked(func(*state) { talk = h.member.talk })
	return talk
}

func (h host) Ready(ctx context.Context) error {
	if err := h.checkRoom(); err != nil {
		return err
	}
	// No model is shown anything that could not be searched for secrets.
	if _, err := h.service.secrets.Mask(ctx, h.claim.Owner, " "); err != nil && ctx.Err() == nil {
		h.hold(event.RequestOpened{Kind: event.Stuck, Key: lockedVault, Summary: err.Error(), Until: h.db.Now().Add(vaultPoll)})
		return tool.ErrWaiting
	}
	return nil
}

func (h host) Now() time.Time { return h.db.Now().Local() }

func (h host) Pin() (model string) {
	h.locked(func(s *state) { model = s.options.Model })
	return model
}

func (h host) Record(bodies ...event.Body) {
	h.locked(func(*state) { h.add(h.member.id, bodies...) })
}

func (h host) Job(shown bool) router.Job {
	job := router.Job{Reserve: h.reserve}
	if shown {
		job.OnRetry = func(reason string) { h.show(Live{Kind: "retry", Text: reason}) }
		job.OnDelta = func(delta llm.Delta) {
			if delta.Kind != llm.CallPart {
				h.show(Live{Kind: string(delta.Kind), Text: delta.Text})
			}
		}
	}
	return job
}

func (h host) show(live Live) {
	live.Agent = h.member.id
	h.feed.publish(h.claim.ID, Update{Live: &live})
}

func (h host) Standing() (standing agent.Standing) {
	h.locked(func(s *state) {
		standing.Sources = s.sources
		for _, subagent := range s.working {
			if subagent.started.Parent == h.member.id {
				standing.Working = append(standing.Working, subagent.id)
			}
		}
	})
	return standing
}

func (h host) Get(blob string) ([]byte, error) { return h.blobs.Get(blob) }

// Files takes a folder that cannot be read for empty: nothing in it could be
// handed over.
func (h host) Files(dir string) []string {
	files, _ := h.workspace.Files(dir)
	return files
}

// Exists takes no link in outputs/ for a file, since links are not handed over.
func (h host) Exists(name string) bool {
	name = path.Clean(name)
	if _, err := h.workspace.Stat(name); err != nil || !strings.HasPrefix(name, "outputs/") {
		return err == nil
	}
	entries, _ := h.workspace.ReadDir(path.Dir(name))
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == path.Base(name) && (entry.IsDir() || entry.Type().IsRegular())
	})
}
