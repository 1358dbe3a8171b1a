package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"halley/internal/event"
	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/router"
)

// step gets the model's next reply, or makes room for it.
func (a *Agent) step(ctx context.Context) error {
	talk := a.prepare()
	models := a.chain(talk)
	if crowded(talk, models[0], a.frame(models[0]).EstimateTokens()) {
		if compacted, err := a.compact(ctx, talk, false); compacted || err != nil {
			return err
		}
	}
	job := a.Host.Job(true)
	job.Models = models
	job.Request = func(model llm.Model) (llm.Request, error) {
		request := a.frame(model)
		request.Messages = talk.Render(model, a.Host)
		if model.Small {
			fitSmall(&request, talk)
		}
		return request, nil
	}
	outcome, err := a.complete(ctx, job)
	if overflow, ok := errors.AsType[*router.OverflowError](err); ok {
		return a.recoverOverflow(ctx, overflow)
	}
	if bad, ok := errors.AsType[*router.BadCallError](err); ok && talk.Unread(event.FromCheck) < maxNudges {
		a.sendBack("Your last reply had a tool call that could not be read: " + bad.Message + "\nWrite it again, with valid JSON arguments.")
		return nil
	}
	if err != nil {
		return err
	}
	if outcome.Model.Name() != talk.Model {
		a.Host.Record(event.ModelChosen{Model: outcome.Model.Name(), Reason: talk.Model + " failed"})
	}
	a.Host.Record(a.replied(talk, outcome))
	return nil
}

// prepare records what must be in the log before the next request is rendered.
func (a *Agent) prepare() history.Conversation {
	talk := a.Host.Conversation()
	model := a.chain(talk)[0]
	if terms := a.terms(); talk.Model == "" && terms != "" {
		a.Host.Record(event.ModelChosen{Model: model.Name()}, event.Message{From: event.FromHalley, Text: terms})
	} else if model.Name() != talk.Model {
		a.Host.Record(event.ModelChosen{Model: model.Name()})
	}
	// A small model would take the date for the question.
	if today := a.Host.Now().Format("Today is Monday, 2 January 2006."); today != talk.Date && !model.Small {
		a.Host.Record(event.Message{From: event.FromClock, Text: today})
	}
	if pruned, surplus := talk.SurplusImages(); surplus {
		a.Host.Record(pruned)
	}
	return a.Host.Conversation()
}

// findModels asks for the agent's models at first, and again if the user has
// pinned another.
func (a *Agent) findModels(ctx context.Context) (err error) {
	if pin := a.Host.Pin(); a.models == nil || pin != a.pin {
		a.pin = pin
		a.models, err = a.Models.Chain(ctx, a.Kind.Role, pin)
	}
	return err
}

// chain puts the agent's present model first. An agent that fell back stays
// with its new model, which now has the conversation in its cache.
func (a *Agent) chain(talk history.Conversation) []llm.Model {
	index := slices.IndexFunc(a.models, func(model llm.Model) bool { return model.Name() == talk.Model })
	if index < 0 {
		return a.models
	}
	current := a.models[index]
	if talk.Window > 0 {
		current.Context = min(current.Context, talk.Window)
	}
	return slices.Concat([]llm.Model{current}, a.models[:index], a.models[index+1:])
}

// frame is a request without its turns.
func (a *Agent) frame(model llm.Model) llm.Request {
	request := llm.Request{Model: model, System: a.Kind.system(), CacheKey: a.Task + "/" + a.Kind.Name}
	if model.Small {
		request.System, request.Tools = prompt("small"), smallTools(a.tools)
		return request
	}
	for _, t := range a.tools {
		request.Tools = append(request.Tools, llm.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema()})
	}
	return request
}

func (a *Agent) complete(ctx context.Context, job router.Job) (router.Outcome, error) {
	outcome, err := a.Models.Complete(ctx, job)
	for _, warning := range outcome.Warnings {
		a.Host.Record(event.Notice{Text: warning})
	}
	return outcome, err
}

func (a *Agent) replied(talk history.Conversation, outcome router.Outcome) event.ModelReplied {
	reply := event.ModelReplied{
		Model: outcome.Model.Name(), Parts: outcome.Reply.Parts, Stop: outcome.Reply.Stop, Seen: talk.Seq,
		Usage: outcome.Reply.Usage, CostUSD: outcome.CostUSD, Estimated: outcome.Estimated,
	}
	for i := range llm.CallsOf(reply.Parts) {
		reply.Calls = append(reply.Calls, fmt.Sprintf("%s.%d.%d", a.ID, talk.Replies+1, i+1))
	}
	return reply
}

func (a *Agent) sendBack(why string) { a.Host.Record(event.Message{From: event.FromCheck, Text: why}) }
