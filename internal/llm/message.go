package llm

import (
	"encoding/json"
	"strings"
)

// Role says who speaks in a Message.
type Role string

// The roles. System text is not a role: a request has one, in Request.System.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn. Turns alternate and begin with the user's. The results
// of an assistant turn's calls lead the next user turn, in the calls' order.
type Message struct {
	Role  Role
	Parts []Part
}

// PartKind says which fields of a Part are set.
type PartKind string

// The kinds of part.
const (
	TextPart      PartKind = "text"
	ReasoningPart PartKind = "reasoning"
	CallPart      PartKind = "call"
	ResultPart    PartKind = "result"
	ImagePart     PartKind = "image"
	// OpaquePart is a block that only its origin understands, kept in Raw.
	OpaquePart PartKind = "opaque"
)

// Part is one block of a turn. The parts of a reply are stored in the log as
// they are, so the JSON names are a storage format.
type Part struct {
	Kind PartKind `json:"kind"`
	// Text is set for text and for readable reasoning.
	Text   string  `json:"text,omitempty"`
	Call   *Call   `json:"call,omitempty"`
	Result *Result `json:"-"`
	Image  *Image  `json:"-"`
	// Raw is what the origin needs back beside the neutral fields: a
	// signature, encrypted reasoning, an item id. Only the adapter that wrote
	// it reads it. A request holds it only when it goes to that same model;
	// for any other, Raw is nil and reasoning and opaque parts are left out.
	Raw json.RawMessage `json:"raw,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	// ID is the id on the wire. In a reply it is the provider's, which may be
	// empty or repeated; in a request it is unique.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments is JSON text. In a reply it is what the model wrote, valid or
	// not, with "" read as "{}"; in a request it is always a JSON object.
	Arguments string `json:"arguments"`
}

// Result answers the Call with the same id.
type Result struct {
	CallID  string
	Name    string
	Text    string
	Images  []Image
	IsError bool
}

// Image is a picture that is already scaled to fit every vendor's limits.
type Image struct {
	MediaType string
	Data      []byte
}

// Text returns a text part.
func Text(text string) Part { return Part{Kind: TextPart, Text: text} }

// TextOf joins the text parts.
func TextOf(parts []Part) string {
	var text strings.Builder
	for _, part := range parts {
		if part.Kind == TextPart {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// CallsOf returns the calls among the parts, in order.
func CallsOf(parts []Part) []Call {
	var calls []Call
	for _, part := range parts {
		if part.Kind == CallPart {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}
