package history

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

// wireIDLength is the one length that every vendor accepts.
const wireIDLength = 9

// wireID gives a call an id that is unique in the request. A model gets its own
// ids back, since some read meaning into them.
func (r renderer) wireID(ours, theirs string, own bool) string {
	id := theirs
	if !own {
		id = ""
	}
	for seed := ours; id == "" || r.ids[id]; seed += "+" {
		hash := sha256.Sum256([]byte(seed))
		id = hex.EncodeToString(hash[:])[:wireIDLength]
	}
	r.ids[id] = true
	return id
}

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// wireName keeps a name that a model made up, and that vendors would refuse,
// out of a request.
func wireName(name string) string {
	if validName.MatchString(name) {
		return name
	}
	return "invalid_tool_name"
}
