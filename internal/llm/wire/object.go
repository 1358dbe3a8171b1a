package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// object is a JSON object that keeps its order. Models, and the grammars of
// local servers, write arguments in the order of the schema's properties.
type object struct {
	keys   []string
	values map[string]string
}

func objectOf(text string) *object {
	parsed := &object{values: map[string]string{}}
	if value := gjson.Parse(text); value.IsObject() {
		for key, member := range value.ForEach {
			parsed.set(key.Str, member.Raw)
		}
	}
	return parsed
}

func (o *object) has(key string) bool { return o.values[key] != "" }

func (o *object) get(key string) gjson.Result { return gjson.Parse(o.values[key]) }

func (o *object) set(key, value string) {
	if !o.has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// fill sets a key that has no value yet.
func (o *object) fill(key, value string) {
	if !o.has(key) {
		o.set(key, value)
	}
}

// take removes a key and returns its value.
func (o *object) take(key string) gjson.Result {
	value := o.get(key)
	o.keep(func(other string) bool { return other != key })
	return value
}

func (o *object) keep(wanted func(key string) bool) {
	o.keys = slices.DeleteFunc(o.keys, func(key string) bool {
		if wanted(key) {
			return false
		}
		delete(o.values, key)
		return true
	})
}

func (o *object) String() string {
	members := make([]string, len(o.keys))
	for i, key := range o.keys {
		members[i] = string(Raw(key)) + ":" + o.values[key]
	}
	return "{" + strings.Join(members, ",") + "}"
}

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }
