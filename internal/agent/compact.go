package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/router"
)

const (
	compactAtPercent = 80
	maxKeptTokens    = 20_000
	maxSummaryTokens = 8_000
	maxPassageBytes  = 8_000
	// maxListed bounds each list that is attached to a summary.
	maxListed = 100
)

func crowded(talk history.Conversation, model llm.Model, fixedTokens int) bool {
	return talk.Tokens(fixedTokens) > model.Context*compactAtPercent/100
}

// recoverOverflow makes room after a provider has refused a request's size.
// Each pass replaces at least one exchange, so it cannot go on for ever.
func (a *Agent) recoverOverflow(ctx context.Context, overflow *router.OverflowError) error {
	if overflow.Advice != "" {
		a.Host.Record(event.Notice{Text: overflow.Advice})
	}
	if talk := a.Host.Conversation(); overflow.Window > 0 || overflow.Model.Name() != talk.Model {
		a.Host.Record(event.ModelChosen{Model: overflow.Model.Name(), Window: overflow.Window, Reason: "the request did not fit its window"})
	}
	compacted, err := a.compact(ctx, a.Host.Conversation(), true)
	if compacted || err != nil {
		return err
	}
	return errors.New(cmp.Or(overflow.Advice, fmt.Sprintf(
		"The task's own words do not fit the window of %s. Put long text in a file and attach it, or choose a model with a larger window.",
		overflow.Model.Name())))
}

// compact replaces the oldest exchanges with a summary, and reports whether it
// did. Nothing is recorded until the summary is whole.
func (a *Agent) compact(ctx context.Context, talk history.Conversation, forced bool) (bool, error) {
	models := a.chain(talk)
	window := models[0].Context
	passageBytes := min(maxPassageBytes, window/4)
	cut := talk.Cut(min(maxKeptTokens, window/4), passageBytes)
	if forced && cut.Through == 0 {
		cut = talk.Cut(0, passageBytes)
	}
	// If the user's own words fill the window, a summary at each step gains nothing.
	if cut.Through == 0 || !forced && cut.Tokens < window/10 {
		return false, nil
	}
	summary, cost, err := a.summarise(ctx, models, cut)
	if err != nil {
		return false, err
	}
	a.Host.Record(event.HistoryCompacted{
		Through: cut.Through, Summary: summary, CostUSD: cost,
		State: history.Shorten(a.standing(talk), window/4, "\n[…]\n"),
	})
	return true, nil
}

// summarise reads the passages in as many portions as the window demands, each
// on top of the summary of those before.
func (a *Agent) summarise(ctx context.Context, models []llm.Model, cut history.Cut) (summary string, cost float64, err error) {
	summary, passages := cut.Summary, cut.Passages
	portionTokens := models[0].Context / 2
	for len(passages) > 0 {
		taken := 0
		job := a.Host.Job(false)
		job.Models = models
		job.Request = func(model llm.Model) (request llm.Request, _ error) {
			request, taken = summaryRequest(model, summary, passages, min(portionTokens, model.Context/2))
			return request, nil
		}
		outcome, err := a.complete(ctx, job)
		cost += outcome.CostUSD
		if _, overflowed := errors.AsType[*router.OverflowError](err); overflowed && taken > 1 {
			portionTokens /= 2
			continue
		}
		if err != nil {
			return "", cost, err
		}
		written := strings.TrimSpace(llm.TextOf(outcome.Reply.Parts))
		// A model that wrote nothing must not erase what happened.
		written = cmp.Or(written, summary+"\n\n"+strings.Join(passages[:taken], "\n\n"))
		summary = history.Shorten(written, summaryTokens(models[0])*bytesPerToken, "\n[…]\n")
		passages = passages[taken:]
	}
	return summary, cost, nil
}

func summaryTokens(model llm.Model) int { return min(maxSummaryTokens, model.Context/8) }

// summaryRequest takes as many passages as fit in tokens, and at least one.
func summaryRequest(model llm.Model, summary string, passages []string, tokens int) (request llm.Request, taken int) {
	for taken < len(passages) {
		if tokens -= llm.EstimateText(passages[taken]); tokens < 0 && taken > 0 {
			break
		}
		taken++
	}
	text := "<record>\n" + strings.Join(passages[:taken], "\n\n") + "\n</record>\n\nWrite the summary now."
	if summary != "" {
		text = "<earlier_summary>\n" + summary + "\n</earlier_summary>\n\n" + text
	}
	request = llm.Request{Model: model, System: prompt("summary"), Messages: []llm.Message{{Role: llm.User, Parts: []llm.Part{llm.Text(text)}}}}
	if !model.Reasoning { // Reasoning would count against the limit.
		request.MaxOutput = min(summaryTokens(model), cmp.Or(model.MaxOutput, maxSummaryTokens))
	}
	return request, taken
}

// standing tells from the log and the workspace what no summary is trusted with.
func (a *Agent) standing(talk history.Conversation) string {
	standing := a.Host.Standing()
	var sources, files []string
	for _, source := range standing.Sources {
		sources = append(sources, fmt.Sprintf("[%d] %s %s", source.ID, source.Title, source.URL))
	}
	for _, dir := range []string{"agents", "inputs", "outputs"} {
		for _, file := range a.Host.Files(dir) {
			files = append(files, dir+"/"+file)
		}
	}
	text := a.terms()
	if len(talk.Plan) > 0 {
		text += "\n\nYour plan:" + planText(talk.Plan)
	}
	return text + listed("Subagents still at work", standing.Working) + listed("Files", files) + listed("Sources", sources)
}

func listed(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	if len(items) > maxListed {
		title += fmt.Sprintf(" (the last %d of %d)", maxListed, len(items))
		items = items[len(items)-maxListed:]
	}
	return "\n\n" + title + ":\n- " + strings.Join(items, "\n- ")
}
