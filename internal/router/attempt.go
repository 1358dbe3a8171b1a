package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"halley/internal/config"
	"halley/internal/llm"
)

// attempt is one request on the wire.
type attempt struct {
	provider *provider
	request  llm.Request
	// estimate is the prompt's size in tokens.
	estimate int

	ticket ticket
	took   time.Duration
	// failure is set if the provider is to blame for the attempt's error.
	failure *llm.Error
}

// continues says that a model has spoken before in this conversation.
func (a *attempt) continues() bool {
	return slices.ContainsFunc(a.request.Messages, func(m llm.Message) bool { return m.Role == llm.Assistant })
}

// send paces, reserves, streams and settles. It reserves only after the wait,
// so that a queue holds none of the budget.
func (t *turn) send(ctx context.Context, a *attempt) (llm.Reply, error) {
	client, err := t.client(a.provider)
	if err != nil {
		return llm.Reply{}, err
	}
	if a.ticket, err = t.limiter(a.provider.Name).admit(ctx, a.estimate); err != nil {
		return llm.Reply{}, err
	}
	worst := worstCase(a.request, a.estimate)
	settle := func(float64) {}
	if worst > 0 && t.job.Reserve != nil {
		if settle, err = t.job.Reserve(ctx, a.request.Model.Name(), worst); err != nil {
			return llm.Reply{}, err
		}
	}
	if ctx.Err() != nil {
		settle(0)
		return llm.Reply{}, ctx.Err()
	}
	reply, err := t.stream(ctx, a, client)
	usd, estimated := cost(a.request.Model.Prices, reply.Usage, worst)
	if a.failure != nil && rejected(a.failure) {
		usd, estimated = 0, false
	}
	settle(usd)
	t.outcome.CostUSD += usd
	t.outcome.Estimated = t.outcome.Estimated || estimated
	if err == nil && estimated {
		t.warn(estimateWarning(a.request.Model, reply.Usage))
	}
	return reply, err
}

func (t *turn) stream(ctx context.Context, a *attempt, client llm.Client) (llm.Reply, error) {
	name, began, streams := a.request.Model.Name(), time.Now(), 0
	watched, dog := watch(ctx, idleLimitFor(a.provider, a.request.Model))
	defer dog.stop()
	defer t.health.update(name, func(r *record) { r.streams -= streams })
	watched = withObserver(watched, observer{onBytes: dog.sawBytes, onResponse: func(response *http.Response) {
		t.limiter(a.provider.Name).observe(a.ticket, response.Header)
		if response.StatusCode == http.StatusOK {
			t.health.update(name, func(r *record) { r.streams, streams = r.streams+1, streams+1 })
		}
	}})
	reply, err := client.Stream(watched, a.request, func(delta llm.Delta) {
		dog.sawDelta()
		if t.job.OnDelta != nil {
			t.job.OnDelta(delta)
		}
	})
	a.took = time.Since(began)
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return llm.Reply{}, ctx.Err()
	case watched.Err() != nil:
		err = context.Cause(watched)
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		masked := *failure
		masked.Message = t.masked(failure.Message)
		a.failure = &masked
	}
	return llm.Reply{}, err
}

func estimateWarning(model llm.Model, usage *llm.Usage) string {
	if !counted(usage) {
		return fmt.Sprintf("%s does not say how many tokens it used, so each reply is counted at its greatest possible cost.", model.Name())
	}
	return fmt.Sprintf("The price of %s is not known, so it is estimated at $%g for input and $%g for output per million tokens. "+
		"Set input_price and output_price under [%s] in config.toml.",
		model.Name(), model.Prices.Input, model.Prices.Output, config.Key{"models", model.Name()})
}
