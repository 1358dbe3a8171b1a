package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"strings"

	"halley/internal/llm"
)

// Nothing stands in for an empty turn or result, which providers refuse.
const Nothing = "(empty)"

// PlaceholderSignature is what Google documents for a call that Gemini did not
// make, and so did not sign.
const PlaceholderSignature = "skip_thought_signature_validator"

// Deltas passes pieces of a reply on. A nil one drops them.
type Deltas func(llm.Delta)

// Send passes on a piece that is not empty.
func (d Deltas) Send(kind llm.PartKind, text string) {
	if d != nil && text != "" {
		d(llm.Delta{Kind: kind, Text: text})
	}
}

// Add appends a piece to a text and passes it on.
func (d Deltas) Add(text *strings.Builder, kind llm.PartKind, piece string) {
	text.WriteString(piece)
	d.Send(kind, piece)
}

// SendParts passes on a reply that came in one piece.
func (d Deltas) SendParts(parts []llm.Part) {
	for _, part := range parts {
		if part.Kind == llm.CallPart {
			d.Send(part.Kind, part.Call.Arguments)
		} else {
			d.Send(part.Kind, part.Text)
		}
	}
}

// CallPart returns a call with its arguments as written, none being "{}".
func CallPart(id, name, arguments string) llm.Part {
	return llm.Part{Kind: llm.CallPart, Call: &llm.Call{ID: id, Name: name, Arguments: Arguments(arguments)}}
}

// Arguments reads absent arguments as an empty object.
func Arguments(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed == "" || trimmed == "null" {
		return "{}"
	}
	return text
}

// Blank reports whether a text is only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// ResultText is a result's text for a format that has no mark for failure.
func ResultText(result *llm.Result) string {
	text := result.Text
	if Blank(text) {
		text = Nothing
	}
	if result.IsError && !strings.EqualFold(text[:min(len(text), len("error"))], "error") {
		return "Error: " + text
	}
	return text
}

// ImagesLabel introduces a result's images where they must follow it in a turn
// of the user.
func ImagesLabel(name, id string) string {
	return "Images returned by the call " + id + " to " + name + ":"
}

// DataURL returns an image as a data: URL.
func DataURL(image llm.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// Digest returns up to 52 letters and digits that depend only on the id, so
// that an id which a provider would refuse is replaced alike in every request.
func Digest(id string, length int) string {
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:length]
}

// PlainID returns the id if it is a plain name within the limit, or else one
// that is.
func PlainID(id string, limit int) string {
	if len(id) <= limit && plainName(id) {
		return id
	}
	return "call_" + Digest(id, 24)
}

func plainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})
}

// CacheKey fits a key to OpenAI's limit of 64 characters and to a header.
func CacheKey(key string) string {
	if len(key) > 64 || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Digest(key, 40)
	}
	return key
}

// InclusiveUsage splits the counts of a vendor whose prompt total includes the
// cached tokens. Counts that are all zero mean that the host did not count.
func InclusiveUsage(prompt, cacheRead, cacheWrite, output int) *llm.Usage {
	if prompt <= 0 && output <= 0 {
		return nil
	}
	cacheRead, cacheWrite = max(0, cacheRead), max(0, cacheWrite)
	return &llm.Usage{Input: max(0, prompt-cacheRead-cacheWrite), CacheRead: cacheRead, CacheWrite: cacheWrite, Output: max(0, output)}
}

// JoinTexts makes one part of each run of texts without raw data. Some formats
// split a reply in mid-sentence, which others would show as separate messages.
func JoinTexts(parts []llm.Part) []llm.Part {
	var joined []llm.Part
	for len(parts) > 0 {
		run := 0
		for run < len(parts) && parts[run].Kind == llm.TextPart && len(parts[run].Raw) == 0 {
			run++
		}
		if run == 0 {
			joined, parts = append(joined, parts[0]), parts[1:]
		} else {
			joined, parts = append(joined, llm.Text(llm.TextOf(parts[:run]))), parts[run:]
		}
	}
	return joined
}
