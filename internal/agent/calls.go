package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/tool"
)

const (
	maxResultBytes = 30_000
	bytesPerToken  = 4
	// maxParallelCalls bounds the memory of one reply's calls. The rest queue.
	maxParallelCalls = 32
)

// runCalls runs a reply's open calls side by side, but for the ordered ones.
func (a *Agent) runCalls(ctx context.Context, talk history.Conversation, calls []history.Call) error {
	resultBytes := min(maxResultBytes, a.chain(talk)[0].Context/8*bytesPerToken)
	var group errgroup.Group
	group.SetLimit(maxParallelCalls)
	var ordered, others []func() error
	for _, call := range calls {
		t, bound, err := a.bind(talk.LastReply(), call)
		run := func() error { return a.Host.Execute(ctx, call, bound, resultBytes) }
		switch {
		case err != nil:
			a.Host.Record(event.CallFinished{Call: call.ID, Tool: call.Name, Failed: true, Text: history.Shorten(err.Error(), resultBytes, "…")})
		case t.Ordered:
			ordered = append(ordered, func() error {
				if !a.Host.Conversation().Ongoing() {
					return run()
				}
				a.Host.Record(event.CallFinished{Call: call.ID, Tool: call.Name, Failed: true, Text: "Not run: an earlier command of this reply is still running."})
				return nil
			})
		default:
			others = append(others, run)
		}
	}
	group.Go(func() error {
		for _, run := range ordered {
			if err := run(); err != nil {
				return err
			}
		}
		return nil
	})
	for _, run := range others {
		group.Go(run)
	}
	return group.Wait()
}

// bind checks a call. Its error is the call's result.
func (a *Agent) bind(reply event.ModelReplied, call history.Call) (tool.Tool, tool.Bound, error) {
	// Even arguments that parse may be cut short, since some servers close them.
	if reply.Stop == llm.CutOff && call.ID == reply.Calls[len(reply.Calls)-1] {
		return tool.Tool{}, tool.Bound{}, errors.New("Not run: your reply reached its length limit and was cut off in this call. " +
			"Send less at once: write a long file in several parts.")
	}
	if reply.Stop == llm.Refused {
		return tool.Tool{}, tool.Bound{}, errors.New("Not run: the provider's filter stopped this reply.")
	}
	t, found := a.find(call.Name)
	if !found {
		names := make([]string, len(a.tools))
		for i, t := range a.tools {
			names[i] = t.Name
		}
		return t, tool.Bound{}, fmt.Errorf("Not run: you have no tool named %q. Your tools are %s.", call.Name, strings.Join(names, ", "))
	}
	bound, err := t.Bind(call.Arguments)
	if err != nil {
		return t, bound, fmt.Errorf("Not run: %w.\nThe schema of %s is %s", err, t.Name, t.Schema())
	}
	return t, bound, nil
}

func (a *Agent) find(name string) (tool.Tool, bool) {
	index := slices.IndexFunc(a.tools, func(t tool.Tool) bool { return t.Name == name })
	if index < 0 {
		return a.smallOnly(name)
	}
	return a.tools[index], true
}
