package agent

import (
	"cmp"
	"context"
)

// Run works until the agent ends its turn. It returns tool.ErrWaiting when it
// can do nothing for now. Every pass begins with the calls that have no result,
// so starting, resuming and recovering are the same.
func (a *Agent) Run(ctx context.Context) (Ending, error) {
	a.tools = a.toolset()
	for ctx.Err() == nil {
		err := cmp.Or(a.Host.Ready(ctx), a.findModels(ctx))
		if err != nil {
			return Ending{}, err
		}
		talk := a.Host.Conversation()
		switch calls := talk.OpenCalls(); {
		case len(calls) > 0:
			err = a.runCalls(ctx, talk, calls)
		case talk.Answered():
			var ending *Ending
			if ending, err = a.conclude(ctx, talk); ending != nil {
				return *ending, nil
			}
		default:
			if err = a.checkHeadway(talk); err == nil {
				err = a.step(ctx)
			}
		}
		if err != nil {
			return Ending{}, err
		}
	}
	return Ending{}, ctx.Err()
}
