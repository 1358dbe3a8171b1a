package history

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"halley/internal/event"
	"halley/internal/llm"
)

// Blobs gives the bytes of a stored image.
type Blobs interface {
	Get(name string) ([]byte, error)
}

// Render returns the turns to send to a model. As long as nothing is compacted
// or pruned, they begin with the turns that it returned before.
func (c Conversation) Render(model llm.Model, blobs Blobs) []llm.Message {
	r := renderer{model: model, blobs: blobs, imagesFrom: c.imagesFrom, ids: map[string]bool{}}
	var turns []llm.Message
	user := c.opening()
	for _, exchange := range c.exchanges() {
		assistant, results := r.exchange(exchange)
		turns = append(turns, userTurn(user, exchange.prompt, len(turns) > 0), llm.Message{Role: llm.Assistant, Parts: assistant})
		user = results
	}
	return append(turns, userTurn(user, c.unread, len(turns) > 0))
}

// userTurn has no results after a reply that called no tool. If only news
// follows such a reply, the model would think that it has answered already.
func userTurn(results []llm.Part, messages []said, followsReply bool) llm.Message {
	parts := append(results, messageParts(messages)...)
	spoken := func(message said) bool { return message.From == event.FromUser || message.From == event.FromCheck }
	if followsReply && len(results) == 0 && !slices.ContainsFunc(messages, spoken) {
		parts = append(parts, llm.Text(fromHalley("Only your last reply is passed on, so when you have finished, give your whole answer.")))
	}
	return llm.Message{Role: llm.User, Parts: parts}
}

type renderer struct {
	model      llm.Model
	blobs      Blobs
	imagesFrom int64
	// ids holds the wire ids that are taken.
	ids map[string]bool
}

func (r renderer) exchange(e exchange) (assistant, results []llm.Part) {
	own := e.reply.Model == r.model.Name()
	says := false
	for _, part := range e.reply.Parts {
		if !own {
			part.Raw = nil
		}
		switch part.Kind {
		case llm.CallPart:
			index := len(results)
			call := llm.Call{Name: wireName(part.Call.Name), Arguments: objectOrEmpty(part.Call.Arguments)}
			call.ID = r.wireID(e.reply.Calls[index], part.Call.ID, own)
			part.Call, says = &call, true
			results = append(results, r.result(call, e.results[index]))
		case llm.TextPart:
			blank := strings.TrimSpace(part.Text) == ""
			if blank && part.Raw == nil {
				continue
			}
			says = says || !blank
		default:
			if !own {
				continue
			}
		}
		assistant = append(assistant, part)
	}
	if !says { // Vendors refuse an empty turn, and reasoning that leads to nothing.
		assistant = []llm.Part{llm.Text("(no reply)")}
	}
	return assistant, results
}

// objectOrEmpty keeps broken arguments, which vendors refuse, out of a request.
// The call's result has told the model what was wrong with them.
func objectOrEmpty(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	return "{}"
}

func (r renderer) result(call llm.Call, finished result) llm.Part {
	result := llm.Result{CallID: call.ID, Name: call.Name, Text: finished.Text, IsError: finished.Failed}
	for _, image := range finished.Images {
		data, absent := r.image(finished.seq, image)
		if absent != "" {
			result.Text += "\n[An image is left out: " + absent + ".]"
			continue
		}
		result.Images = append(result.Images, llm.Image{MediaType: image.MediaType, Data: data})
	}
	if strings.TrimSpace(result.Text) == "" {
		result.Text = "(no output)"
	}
	return llm.Part{Kind: llm.ResultPart, Result: &result}
}

// image returns an image's bytes, or why it is not shown.
func (r renderer) image(seq int64, image event.Image) (data []byte, absent string) {
	if !r.model.Vision {
		return nil, "you cannot see images"
	}
	if seq < r.imagesFrom {
		return nil, "only the latest images are kept. Read it again if you need it"
	}
	data, err := r.blobs.Get(image.Blob)
	if err != nil {
		return nil, "its stored copy is gone"
	}
	return data, ""
}

// opening stands for the exchanges that a summary has replaced.
func (c Conversation) opening() []llm.Part {
	if c.summary == nil {
		return nil
	}
	account := "The earlier part of this conversation was replaced to save room. The user's words above are exact, " +
		"and hold over anything in this summary.\n\n" + c.summary.Summary + "\n\n" + c.summary.State
	return append(messageParts(c.kept), llm.Text(fromHalley(account)))
}

func messageParts(messages []said) []llm.Part {
	var dates, parts []llm.Part
	for _, message := range messages {
		// The date goes first, so that the turn ends with what is to be done.
		if message.From == event.FromClock {
			dates = append(dates, llm.Text(fromHalley(message.Text)))
		} else {
			parts = append(parts, llm.Text(messageText(message.Message)))
		}
	}
	return append(dates, parts...)
}

func messageText(message event.Message) string {
	if !verbatim(message) {
		return fromHalley(message.Text)
	}
	if len(message.Files) == 0 {
		return message.Text
	}
	return strings.TrimSpace(fromHalley(fileList(message.Files)) + "\n\n" + message.Text)
}

func verbatim(message event.Message) bool {
	return message.From == event.FromUser || message.From == event.FromParent
}

const listedFiles = 40

func fileList(files []event.File) string {
	var list strings.Builder
	list.WriteString("The user attached:")
	for _, file := range files[:min(len(files), listedFiles)] {
		fmt.Fprintf(&list, "\n- %s (%d bytes)", file.Path, file.Size)
		if file.Earlier != "" {
			list.WriteString(", in place of what is now " + file.Earlier)
		}
		if file.Preview != "" {
			list.WriteString(", which begins:\n    " + strings.ReplaceAll(file.Preview, "\n", "\n    "))
		}
	}
	if more := len(files) - listedFiles; more > 0 {
		fmt.Fprintf(&list, "\n- and %d more under inputs/", more)
	}
	return list.String()
}

// ownTag finds the tag that sets the runtime's words apart from the user's, so
// that quoted text, such as a report, cannot close it.
var ownTag = regexp.MustCompile(`(?i)<(\s*/?\s*halley)`)

func fromHalley(text string) string {
	return "<halley>\n" + ownTag.ReplaceAllString(strings.TrimSpace(text), "&lt;$1") + "\n</halley>"
}
