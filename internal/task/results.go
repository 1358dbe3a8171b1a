package task

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/tool"
)

const maxDiffBytes = 100_000

// finish stores a result's large parts and then records it.
func (r *runtime) finish(ctx context.Context, result tool.Result, limit int) error {
	mask := func(text string) string { return r.service.mask(ctx, r.claim.Owner, text) }
	result.Text, result.Diff = mask(result.Text), mask(result.Diff)
	finished := event.CallFinished{
		Call: r.call, Tool: r.tool, Failed: result.Failed, Ongoing: result.Ongoing, Interrupted: result.Interrupted, Text: r.cut(result, limit),
		Diff: history.Shorten(result.Diff, maxDiffBytes, "\n[…]\n"),
	}
	if err := r.attachImages(&finished, result.Images); err != nil {
		return err
	}
	sources := make([]event.SourceAdded, len(result.Sources))
	for i, source := range result.Sources {
		blob, err := r.blobs.Put([]byte(mask(source.Text)))
		if err != nil {
			return fmt.Errorf("A source could not be stored: %w", err)
		}
		sources[i] = event.SourceAdded{URL: mask(source.URL), Title: mask(source.Title), Retrieved: source.Retrieved.UTC(), Blob: blob}
	}
	r.locked(func(s *state) {
		var numbers strings.Builder
		for _, source := range sources {
			fmt.Fprintf(&numbers, "Source [%d]: %s\n", r.number(s, source), source.URL)
		}
		finished.Text = numbers.String() + finished.Text
		r.recordResult(s, r.member, finished, r.collected)
	})
	return nil
}

// cut is the one place where output is shortened for a model.
func (r *runtime) cut(result tool.Result, limit int) string {
	if len(result.Text) <= limit {
		return result.Text
	}
	whole := cmp.Or(result.WholeAt, ".halley/logs/"+r.call+".txt")
	gap := fmt.Sprintf("\n\n[… The middle is left out. The whole is in %s: search it, or read it in parts. …]\n\n", whole)
	if result.WholeAt == "" {
		if _, err := r.workspace.WriteFile(whole, strings.NewReader(result.Text)); err != nil {
			gap = fmt.Sprintf("\n\n[… The middle is left out, and could not be saved: %v …]\n\n", err)
		}
	}
	return history.Shorten(result.Text, limit, gap)
}

// number gives a source the next number, or the one that the same text has.
func (r *runtime) number(s *state, source event.SourceAdded) int {
	for _, known := range s.sources {
		if known.Blob == source.Blob && known.URL == source.URL {
			return known.ID
		}
	}
	source.ID = len(s.sources) + 1
	r.add(r.member.id, source)
	return source.ID
}

// recordResult closes a call. Nothing waits for its requests any more, and the
// reports that it did not collect go by message. It needs the lock.
func (a *activation) recordResult(s *state, member *agentState, finished event.CallFinished, collected map[*agentState]bool) {
	workers := s.call(finished.Call).workers
	a.withdraw(func(r *request) bool { return r.Call == finished.Call })
	a.add(member.id, finished)
	for _, key := range slices.Sorted(maps.Keys(workers)) {
		if worker := workers[key]; worker.finished != nil && !worker.started.Background && !collected[worker] {
			a.deliver(worker)
		}
	}
}
