package task

import (
	"context"
	"slices"

	"halley/internal/event"
	"halley/internal/tool"
)

// hold makes the whole task wait for a request, unless it waits for one already.
func (a *activation) hold(request event.RequestOpened) {
	a.locked(func(s *state) {
		if s.held() == nil {
			request.ID = newID()
			a.add(event.Main, request)
		}
	})
}

// withdraw closes the open requests that match. It needs the lock.
func (a *activation) withdraw(matches func(*request) bool) {
	for _, open := range slices.Clone(a.state.open) {
		if matches(open) {
			a.add(open.agent, event.RequestSettled{ID: open.ID, Decision: event.Withdrawn})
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
		asked.ID, asked.Call, asked.Key = newID(), r.call, key
		r.add(r.member.id, asked)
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
	settled, err := r.request("ask:"+key, event.RequestOpened{Kind: event.Question, Summary: question.Text, Options: question.Options})
	declined := settled.Decision == event.Denied || settled.Decision == event.Withdrawn
	return tool.Answer{Declined: declined, Text: settled.Text}, err
}
