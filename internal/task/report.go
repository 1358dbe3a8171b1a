package task

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"halley/internal/event"
	"halley/internal/store"
)

const defaultListLength = 50

// List returns the owner's newest tasks.
func (s *Service) List(ctx context.Context, owner string, limit int) ([]Summary, error) {
	if limit <= 0 {
		limit = defaultListLength
	}
	rows, err := s.db.Tasks(ctx, owner, limit)
	summaries := make([]Summary, len(rows))
	for i, row := range rows {
		summaries[i] = summaryOf(row)
	}
	return summaries, err
}

func summaryOf(row store.Task) Summary {
	return Summary{Task: row.ID, Goal: row.Goal, Status: row.Status, CostUSD: row.Spent.USD(), Created: row.Created, Updated: row.Updated}
}

// Get returns how a task stands.
func (s *Service) Get(ctx context.Context, owner, id string) (Result, error) {
	row, err := s.find(ctx, owner, id)
	if err != nil {
		return Result{}, err
	}
	folded, err := s.fold(ctx, row)
	if errors.Is(err, event.ErrUnknown) {
		return Result{}, &ConflictError{"A newer version of Halley has worked on this task. Upgrade Halley to open it."}
	}
	if err != nil {
		return Result{}, translated(err, id)
	}
	return folded.result(row), nil
}

func (s *state) result(row store.Task) Result {
	result := Result{
		Summary: summaryOf(row), CostEstimated: s.estimated, BudgetUSD: s.options.BudgetUSD, Seq: s.seq,
		Turns: len(s.answers), Schedule: row.Schedule,
		Files: []string{}, Sources: []Source{}, Requests: []Request{}, Agents: []Subagent{},
		Plan: append([]event.PlanItem{}, s.main().talk.Plan...),
	}
	if s.ended != nil && row.Status.Ended() {
		result.Answer, result.Reason, result.Files = s.ended.Answer, s.ended.Reason, append(result.Files, s.ended.Files...)
	} else if s.parked != nil && row.Status == event.Waiting {
		result.Reason, result.Until = s.parked.Reason, s.parked.Until
	}
	result.Citations = citations(result.Answer, len(s.sources))
	for _, source := range s.sources {
		result.Sources = append(result.Sources, Source{ID: source.ID, URL: source.URL, Title: source.Title})
	}
	for _, open := range s.open {
		result.Requests = append(result.Requests, requestOf(row.ID, open.RequestOpened))
	}
	for _, subagent := range s.subagents {
		status := row.Status
		if subagent.finished != nil {
			status = subagent.finished.Status
		}
		result.Agents = append(result.Agents, Subagent{
			ID: subagent.id, Kind: subagent.started.Kind, Brief: subagent.started.Brief,
			Model: subagent.talk.Model, Status: status, CostUSD: subagent.costUSD,
		})
	}
	return result
}

var (
	// sentence also takes the markers that follow its full stop.
	sentence = regexp.MustCompile(`(?m)\S.*?(?:[.!?](?: ?\[\d+\])*(?:\s|$)|[。！？](?:\[\d+\])*|$)`)
	marker   = regexp.MustCompile(` ?\[(\d{1,6})\]`)
)

// citations lists the sentences that name a source. Nothing compares them with
// the source's text, so none has a verdict.
func citations(answer string, sources int) []Citation {
	found := []Citation{}
	for _, text := range sentence.FindAllString(answer, -1) {
		claim := strings.TrimSpace(marker.ReplaceAllString(text, ""))
		cited := map[int]bool{}
		for _, match := range marker.FindAllStringSubmatch(text, -1) {
			if id, _ := strconv.Atoi(match[1]); id >= 1 && id <= sources && !cited[id] {
				cited[id] = true
				found = append(found, Citation{Source: id, Claim: claim, Verdict: "unchecked"})
			}
		}
	}
	return found
}
