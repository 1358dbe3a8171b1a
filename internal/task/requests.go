package task

import (
	"context"
	"slices"

	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/tool"
)

// hold makes the whole task wait for a request, unless it waits for one already.
func (a *activation) hold(request event.RequestOpened) {
	a.locked(func(s *state) {
		if s.held() == nil {
			a.open(s, event.Main, request)
		}
	})
}

// open puts a request before the user, or meets it as they said beforehand. It
// needs the lock.
func (a *activation) open(s *state, agent string, request event.RequestOpened) {
	request.ID = store.NewID()
	a.add(agent, request)
	if s.options.OnRequest == event.DenyOnRequest && !needsNobody(request) {
		settled := event.RequestSettled{ID: request.ID, Decision: event.Denied, Text: "No one can be asked in this task. Do what you can without it."}
		if request.Kind == event.Outcome { // A denial would say that it did not take place.
			settled = event.RequestSettled{ID: request.ID, Decision: event.Withdrawn}
		}
		a.add(agent, settled)
	}
	a.crew.notify()
}

// withdraw closes the open requests that match. It needs the lock.
func (a *activation) withdraw(matches func(*request) bool) {
	for _, open := range slices.Clone(a.state.open) {
		if matches(open) {
			a.add(open.agent, event.RequestSettled{ID: open.ID, Decision: event.Withdrawn})
			a.crew.stir() // Like requests may have waited behind it.
		}
	}
}

// request puts something before the user once, and returns tool.ErrWaiting
// until it is settled. A decision holds only for the words that it was given.
func (r *runtime) request(key string, asked event.RequestOpened) (event.RequestSettled, error) {
	var settled *event.RequestSettled
	r.locked(func(s *state) {
		before := s.call(r.call).requests[key]
		if before != nil && before.Summary == storedText(asked.Summary) && before.Content == storedText(asked.Content) {
			settled = before.settled
			return
		}
		r.withdraw(func(open *request) bool { return open == before })
		if !r.join(s, key, asked) {
			asked.Call, asked.Key = r.call, key
			r.open(s, r.member.id, asked)
			settled = s.call(r.call).requests[key].settled
		}
	})
	if settled == nil {
		return event.RequestSettled{}, tool.ErrWaiting
	}
	return *settled, nil
}

// storedText is text as the log gives it back, with each invalid byte replaced.
func storedText(text string) string { return string([]rune(text)) }

// Ask implements tool.Runtime.
func (r *runtime) Ask(_ context.Context, key string, question tool.Question) (tool.Answer, error) {
	asked := event.RequestOpened{Kind: event.Question, Summary: question.Text, Options: question.Options, Secret: question.Secret}
	if question.Confirm {
		asked.Kind = event.Approval
	}
	if question.Secret != nil {
		if err := r.service.secrets.Check(*question.Secret); err != nil {
			return tool.Answer{}, err
		}
	}
	settled, err := r.request("ask:"+key, asked)
	declined := settled.Decision == event.Denied || settled.Decision == event.Withdrawn
	return tool.Answer{Declined: declined, Text: settled.Text}, err
}
