package router

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"halley/internal/llm"
)

type ledger struct{ reserved, settled []float64 }

func (l *ledger) reserve(_ context.Context, _ string, worst float64) (func(float64), error) {
	l.reserved = append(l.reserved, worst)
	return func(usd float64) { l.settled = append(l.settled, usd) }, nil
}

func TestOnlyUsageOrARejectionLowersTheReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		connect(r, map[string][]answer{"a": {refuse(503, "busy"), respond(200, delta("cut")), refuse(504, "timeout"), say("ok")}})
		job, book := asking(t, r, "hi", "a/one"), &ledger{}
		job.Reserve = book.reserve
		outcome := wantReply(t, r, job, "ok")
		if len(book.reserved) != 4 || len(book.settled) != 4 {
			t.Fatalf("reserved %v and settled %v, want four of each", book.reserved, book.settled)
		}
		// 1,036 tokens at $2 and 1,000 at $10; then 100 at $2 and 10 at $10.
		const worst, actual = 0.012072, 0.0003
		for i, want := range []float64{0, worst, worst, actual} {
			wantUSD(t, "reserved", book.reserved[i], worst)
			wantUSD(t, "settled", book.settled[i], want)
		}
		wantUSD(t, "cost", outcome.CostUSD, 2*worst+actual)
		wantEqual(t, "estimated", outcome.Estimated, true)
	})
}

func TestNothingIsSentWithoutAReservation(t *testing.T) {
	r, _ := newRouter(t, twoLabs)
	w := connect(r, nil)
	job, broke := asking(t, r, "hi", "a/one", "b/two"), errors.New("over budget")
	job.Reserve = func(context.Context, string, float64) (func(float64), error) { return nil, broke }
	_, err := r.Complete(t.Context(), job)
	wantEqual(t, "error", err, broke)
	wantEqual(t, "requests", w.hosts(), "")
}

func TestTheWorstCaseCoversATokenForEachDigit(t *testing.T) {
	r, _ := newRouter(t, twoLabs)
	connect(r, map[string][]answer{"a": {respond(200, delta("ok")+ending(`{"prompt_tokens":20050,"completion_tokens":1000}`))}})
	job, book := asking(t, r, strings.Repeat("1,", 10_000), "a/one"), &ledger{}
	job.Reserve = book.reserve
	wantReply(t, r, job, "ok")
	if book.settled[0] > book.reserved[0] {
		t.Errorf("cost $%v, above the worst case of $%v", book.settled[0], book.reserved[0])
	}
}

func TestAnUnknownPriceOrCountIsNeverFree(t *testing.T) {
	for name, c := range map[string]struct {
		model, usage, warning string
		usd                   float64
	}{
		"price":      {"a/unlisted", used(1000), `estimated at $15 for input and $75 for output`, 0.01575},
		"no usage":   {"a/one", "null", "does not say how many tokens", 0.012072},
		"zero usage": {"a/one", `{"prompt_tokens":0,"completion_tokens":0}`, "does not say how many tokens", 0.012072},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newRouter(t, twoLabs)
			connect(r, map[string][]answer{"a": {respond(200, delta("ok")+ending(c.usage))}})
			outcome := wantReply(t, r, asking(t, r, "hi", c.model), "ok")
			wantUSD(t, "cost", outcome.CostUSD, c.usd)
			wantEqual(t, "estimated", outcome.Estimated, true)
			wantPhrases(t, strings.Join(outcome.Warnings, "\n"), c.warning)
		})
	}
}

func TestTheProvidersOwnBillWins(t *testing.T) {
	billed := 0.42
	usd, estimated := cost(unknownPrices(), &llm.Usage{Input: 10, Output: 10, BilledUSD: &billed}, 9)
	wantUSD(t, "cost", usd, 0.42)
	wantEqual(t, "estimated", estimated, false)
}

func TestPricesFromTheSettings(t *testing.T) {
	r, _ := newRouter(t, twoLabs+`
[providers.c]
api = "anthropic"
base_url = "https://c.invalid"
[models."c/priced"]
input_price = 4
output_price = 8
[models."a/half"]
input_price = 1
[models."a/free"]
input_price = 0
output_price = 0
[models."anthropic/claude-sonnet-4-6"]
output_price = 9
`, "ANTHROPIC_API_KEY=k")
	for name, want := range map[string]llm.Prices{
		"a/one":                       {Input: 2, Output: 10, CacheRead: 2, CacheWrite: 2},
		"c/priced":                    {Input: 4, Output: 8, CacheRead: 4, CacheWrite: 5},
		"a/half":                      {Input: 1, Output: 75, CacheRead: 1, CacheWrite: 1, Estimated: true},
		"a/free":                      {},
		"ollama/any":                  {},
		"anthropic/claude-sonnet-4-6": {Input: 3, Output: 9, CacheRead: 0.3, CacheWrite: 3.75},
		"anthropic/claude-haiku-4-5":  {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
		"anthropic/claude-next":       unknownPrices(),
	} {
		wantEqual(t, name, pinned(t, r, name).Prices, want)
	}
}

func TestEveryCataloguedModelIsUsableAndPriced(t *testing.T) {
	if len(catalogue()) < 100 {
		t.Fatalf("the catalogue has only %d models", len(catalogue()))
	}
	for _, m := range catalogue() {
		p := m.Prices
		priced := p.Output > 0 && p.CacheRead > 0 && p.CacheRead <= p.Input && p.CacheWrite >= p.Input
		if !priced && !strings.HasSuffix(m.ID, ":free") || m.MaxOutput < 256 || m.MaxOutput >= m.Context || m.Context > workingContext {
			t.Errorf("implausible: %+v", m)
		}
	}
}
