package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"halley/internal/event"
	"halley/internal/policy"
	"halley/internal/tool"
)

func (r *runtime) decide(ctx context.Context, action tool.Action) (policy.Verdict, error) {
	grants, err := policy.GrantsOf(ctx, r.db.Reader(), r.claim.Task)
	if err != nil {
		return policy.Refuse, err
	}
	return policy.Decide(r.options.Mode, grants, r.tool, action), nil
}

func approvalKey(key string) string { return "approve:" + key }

// consent returns the one approval that actions need, or "" if grants cover them.
// The first few, as many as sent, have left since the user was asked.
func (r *runtime) consent(ctx context.Context, key string, needsGrant bool, actions []tool.Action, sent int) (approval string, err error) {
	key = approvalKey(key)
	// A denial stands, whatever is granted later.
	if denial := r.denial(key); denial != nil {
		return "", notApproved(*denial)
	}
	var uncovered []tool.Action
	for _, action := range actions[sent:] {
		switch verdict, err := r.decide(ctx, action); {
		case err != nil:
			return "", err
		case verdict == policy.Refuse:
			return "", tool.ErrReadOnly
		case verdict == policy.Ask:
			uncovered = append(uncovered, action)
		}
	}
	if len(uncovered) == 0 {
		r.locked(func(*state) { r.withdraw(func(open *request) bool { return open.Call == r.call && open.Key == key }) })
		return "", nil
	}
	action := asOne(actions)
	asked := event.RequestOpened{
		// A diff of the user's own files can hold a secret, which the log must not.
		Summary: r.service.mask(ctx, r.claim.Owner, action.Summary), Content: r.service.mask(ctx, r.claim.Owner, action.Content),
		Kind: event.Approval, Grant: policy.Narrowest(r.tool, uncovered...), NeedsGrant: needsGrant,
	}
	if needsGrant && asked.Grant == "" {
		return "", errors.New("Not done: it needs a grant, and none can be written for that address.")
	}
	asked.Trial = r.options.Trial && asked.Grant != ""
	settled, err := r.request(key, asked)
	if err != nil {
		return "", err
	}
	if settled.Decision != event.Approved {
		return "", notApproved(settled)
	}
	return settled.ID, nil
}

// asOne shows several actions in one request. The list comes first, where no
// action's content can add to it.
func asOne(actions []tool.Action) tool.Action {
	if len(actions) == 1 {
		return actions[0]
	}
	var list, parts strings.Builder
	for i, action := range actions {
		fmt.Fprintf(&list, "%d. %s\n", i+1, action.Summary)
		fmt.Fprintf(&parts, "\n=== %d of %d ===\n%s\n", i+1, len(actions), action.Content)
	}
	return tool.Action{
		Summary: fmt.Sprintf("%s, and %d more", actions[0].Summary, len(actions)-1),
		Content: "These are sent in order, each once. If one fails, the rest are dropped.\n" + list.String() + parts.String(),
	}
}

func notApproved(settled event.RequestSettled) error {
	if settled.Decision == event.Withdrawn {
		return tool.ErrWithdrawn
	}
	return errors.New("Not done: the user did not approve it." + remark(settled))
}

// denial returns the user's no to this request, or to the one that it joined.
func (r *runtime) denial(key string) (denial *event.RequestSettled) {
	r.locked(func(s *state) {
		var id string
		if own := s.call(r.call).requests[key]; own != nil {
			id = own.ID
		} else if joined := s.call(r.call).notes["joined:"+key]; joined != nil {
			_ = json.Unmarshal(joined, &id) // join wrote it.
		}
		denial = s.denials[id]
	})
	return denial
}

// join reports whether a like request of another call is before the user. This
// call then waits behind it: a grant or a denial holds for both, and after a
// single approval its own turn comes. It needs the lock.
func (r *runtime) join(s *state, key string, asked event.RequestOpened) bool {
	index := slices.IndexFunc(s.open, func(open *request) bool { return open.Grant == asked.Grant && open.Call != r.call })
	if asked.Grant == "" || index < 0 {
		return false
	}
	id := json.RawMessage(`"` + s.open[index].ID + `"`)
	if !slices.Equal(s.call(r.call).notes["joined:"+key], id) {
		r.add(r.member.id, event.CallNoted{Call: r.call, Key: "joined:" + key, Value: id})
	}
	return true
}

// AskGrant implements tool.Runtime.
func (r *runtime) AskGrant(ctx context.Context, key string, action tool.Action) error {
	approval, err := r.consent(ctx, "grant:"+key, true, []tool.Action{action}, 0)
	if err == nil && approval != "" {
		// The approval made a grant, which would have covered the action.
		return errors.New("Not done: the user has revoked the grant.")
	}
	return err
}
