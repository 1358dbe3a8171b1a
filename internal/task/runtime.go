package task

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"halley/internal/event"
	"halley/internal/tool"
)

// runtime is an activation as one run of one call sees it. It implements
// tool.Runtime.
type runtime struct {
	host
	call    string
	tool    string
	options event.Options
	// collected holds the workers whose reports the call has been given, and
	// returned is set when this run is over. They need the lock.
	returned  bool
	collected map[*agentState]bool
}

func (r *runtime) Show(text string) { r.show(Live{Kind: "output", Call: r.call, Text: text}) }

// Notify goes by the inbox, since the activation may have ended by now.
func (r *runtime) Notify(ctx context.Context, text string) error {
	message := event.Draft{Agent: r.member.id, Body: event.Message{From: event.FromHalley, Text: r.service.mask(ctx, r.claim.Owner, text)}}
	return r.service.post(ctx, r.claim.ID, isOpen, message)
}

func (r *runtime) Tell(text string) { r.host.Record(event.Notice{Text: text}) }

func (r *runtime) Steered() bool { return r.Conversation().Unread(event.FromUser) > 0 }

func (r *runtime) Sleep(until time.Time) error {
	if !r.db.Now().Before(until) {
		return nil
	}
	r.locked(func(*state) { r.alarm = earlier(r.alarm, until) })
	r.crew.notify()
	return tool.ErrWaiting
}

func (r *runtime) Record(_ context.Context, key string, value json.RawMessage) error {
	if !json.Valid(value) {
		return errors.New("a call's progress must be JSON")
	}
	return r.setNote("tool:"+key, value)
}

func (r *runtime) Recall(key string) json.RawMessage { return r.note("tool:" + key) }

func (r *runtime) setNote(key string, value json.RawMessage) error {
	r.locked(func(s *state) {
		if s.call(r.call).notes[key] == nil {
			r.add(r.member.id, event.CallNoted{Call: r.call, Key: key, Value: value})
		}
	})
	return r.sync()
}

func (r *runtime) note(key string) (value json.RawMessage) {
	r.locked(func(s *state) { value = s.call(r.call).notes[key] })
	return value
}
