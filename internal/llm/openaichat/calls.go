package openaichat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
	"halley/internal/llm/wire"
)

// maxCalls is far above what a model makes, and bounds the search for a piece's call.
const maxCalls = 1024

// calls puts calls together from their pieces. Hosts number the pieces by
// call, all as 0, each anew or not at all, and may repeat, renew or leave out
// the id and the name.
type calls []*draft

type draft struct {
	index, id, name string
	arguments       strings.Builder
	extra           json.RawMessage
}

// fragment is one piece of a call. A field that the host left out is empty.
type fragment struct{ index, id, name, arguments string }

func fragmentOf(delta gjson.Result) fragment {
	f := fragment{index: delta.Get("index").String(), id: delta.Get("id").String(), name: delta.Get("function.name").Str}
	// Mistral's spelling of no id.
	if f.id == "null" {
		f.id = ""
	}
	// Some hosts send the object itself in place of its text.
	f.arguments = delta.Get("function.arguments").String()
	return f
}

// add takes a piece, or with whole set a call that is known to be complete.
func (c *calls) add(delta gjson.Result, whole bool, deltas wire.Deltas) error {
	f := fragmentOf(delta)
	target := c.find(f)
	switch {
	case !whole && target != nil && target.repeatedBy(f):
		return nil
	case whole || target == nil || target.endedBy(f):
		if len(*c) == maxCalls {
			return wire.Fail(llm.BadCall, "the reply holds too many calls")
		}
		target = &draft{index: f.index}
		*c = append(*c, target)
	}
	target.id = cmp.Or(target.id, f.id)
	if f.name != target.name {
		target.name += f.name
	}
	// Some gateways open a call with "{}" and then stream its real arguments.
	if target.arguments.String() == "{}" && strings.HasPrefix(f.arguments, "{") {
		target.arguments.Reset()
	}
	deltas.Add(&target.arguments, llm.CallPart, f.arguments)
	if extra := delta.Get("extra_content"); extra.IsObject() {
		target.extra = json.RawMessage(extra.Raw)
	}
	return nil
}

// find returns the call that a piece would continue, or nil.
func (c calls) find(f fragment) *draft {
	samePlace := func(d *draft) bool { return f.index == "" || d.index == f.index }
	sameID := func(d *draft) bool { return f.id != "" && d.id == f.id }
	for _, matches := range []func(*draft) bool{
		func(d *draft) bool { return samePlace(d) && sameID(d) },
		samePlace,
		func(d *draft) bool { return f.name == "" && (f.id == "" || sameID(d)) },
	} {
		for _, d := range slices.Backward(c) {
			if matches(d) {
				return d
			}
		}
	}
	return nil
}

// endedBy reports whether a piece begins another call in this one's place.
func (d *draft) endedBy(f fragment) bool {
	otherID := f.id != "" && f.id != d.id
	switch {
	case f.name == "" || d.name == "":
		return false
	case d.arguments.Len() == 0 && f.name != d.name:
		// Otherwise it is the rest of the name.
		return otherID || d.id == "" || f.index == ""
	case d.arguments.Len() == 0:
		return otherID
	case f.name != d.name:
		return true
	}
	return (otherID || strings.HasPrefix(f.arguments, "{")) && d.complete()
}

// repeatedBy reports whether a piece is this call over again, with which some
// hosts close a stream. Running it twice could do harm.
func (d *draft) repeatedBy(f fragment) bool {
	return f.id != "" && f.id == d.id && f.name == d.name && f.arguments == d.arguments.String() && d.complete()
}

func (d *draft) complete() bool {
	text := strings.TrimSpace(d.arguments.String())
	return strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

func (c calls) parts() []llm.Part {
	var parts []llm.Part
	for _, d := range c {
		if d.name != "" || d.arguments.Len() > 0 {
			part := wire.CallPart(d.id, d.name, d.arguments.String())
			part.Raw = d.extra
			parts = append(parts, part)
		}
	}
	return parts
}
