package standin

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Request is a request as a script sees it, the same in every format.
type Request struct {
	Model  string
	System string
	// Turns alternate: messages of one side that follow each other are joined,
	// and results count as the user's.
	Turns []Turn
	Tools []Tool
	// ToolChoice is "", "required" or "none".
	ToolChoice string
	MaxOutput  int
	Stream     bool
	// Tokens is the size of the prompt.
	Tokens int

	Header   http.Header
	Body     []byte
	Received time.Time
	// Gone is closed when the client hangs up or the server closes. A script
	// that blocks must watch it.
	Gone <-chan struct{}

	json   gjson.Result
	pieces []piece
}

// Turn is what one side said.
type Turn struct {
	// Role is "user" or "assistant".
	Role      string
	Text      string
	Reasoning string
	// Signed says that a signature or encrypted reasoning came back with it.
	Signed  bool
	Calls   []Call
	Results []Result
	// Images holds those of the results too.
	Images []Image
}

// Call is a tool call. In a Reply, an empty ID is made up in the vendor's manner.
type Call struct {
	ID   string
	Name string
	// Arguments is JSON text, sent as it is, valid or not.
	Arguments string
}

// Result answers a Call.
type Result struct {
	CallID string
	Name   string
	Text   string
}

// Image is the header of a picture.
type Image struct {
	MediaType     string
	Width, Height int
	Bytes         int
}

// Tool is a function that the model is offered.
type Tool struct {
	Name        string
	Description string
	Schema      string
}

// Step is how many replies the history holds.
func (r *Request) Step() int {
	steps := 0
	for _, turn := range r.Turns {
		if turn.Role == "assistant" {
			steps++
		}
	}
	return steps
}

// Last is the newest turn.
func (r *Request) Last() Turn { return r.Turns[len(r.Turns)-1] }

// Offers says whether the model may call the tool.
func (r *Request) Offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool Tool) bool { return tool.Name == name })
}

// Images returns the pictures of all turns.
func (r *Request) Images() []Image {
	var images []Image
	for _, turn := range r.Turns {
		images = append(images, turn.Images...)
	}
	return images
}

// Extends says whether the prompt begins with the whole of an earlier one,
// byte for byte but for cache marks.
func (r *Request) Extends(earlier *Request) bool {
	return r.Model == earlier.Model && len(r.pieces) >= len(earlier.pieces) &&
		slices.EqualFunc(r.pieces[:len(earlier.pieces)], earlier.pieces, func(a, b piece) bool { return a.raw == b.raw })
}

// All is the turn's results and text together.
func (t Turn) All() string {
	var all strings.Builder
	for _, result := range t.Results {
		all.WriteString(result.Text + "\n")
	}
	return all.String() + t.Text
}

// turn returns the newest turn if it is this role's, or else begins one.
func (r *Request) turn(role string) *Turn {
	if len(r.Turns) == 0 || r.Last().Role != role {
		r.Turns = append(r.Turns, Turn{Role: role})
	}
	return &r.Turns[len(r.Turns)-1]
}

func addLine(to *string, text string) {
	if *to != "" && text != "" {
		*to += "\n"
	}
	*to += text
}

// openCalls are the calls that still lack a result.
type openCalls []Call

// answer removes the call with this id.
func (open *openCalls) answer(id string) (Call, bool) {
	i := slices.IndexFunc(*open, func(call Call) bool { return call.ID == id })
	if i < 0 {
		return Call{}, false
	}
	call := (*open)[i]
	*open = slices.Delete(*open, i, i+1)
	return call, true
}

func (open openCalls) String() string {
	ids := make([]string, len(open))
	for i, call := range open {
		ids[i] = call.ID
	}
	return strings.Join(ids, ", ")
}

// unknownField returns a key of the object that is not among the names, which
// are separated by spaces.
func unknownField(object gjson.Result, names string) (unknown string) {
	known := strings.Fields(names)
	object.ForEach(func(key, _ gjson.Result) bool {
		if !slices.Contains(known, key.Str) {
			unknown = key.Str
		}
		return unknown == ""
	})
	return unknown
}
