package history

import (
	"fmt"
	"slices"
	"strings"

	"halley/internal/llm"
)

// repeatWindow is how many of the latest steps are searched for a loop.
const repeatWindow = 10

// Repeats counts the latest steps, the last included, that made the same calls
// as the last and got the same results. Calls of tools that poll do not count,
// nor do those that were interrupted.
func (c Conversation) Repeats(polls func(tool string) bool) int {
	if c.last == nil || c.Steps == 0 {
		return 0
	}
	latest := c.last.signature(polls)
	if latest == "" {
		return 0
	}
	repeats := 1
	window := c.past[max(len(c.past)-min(c.Steps, repeatWindow)+1, 0):]
	signatures := make([]string, len(window))
	for i, earlier := range window {
		signatures[i] = earlier.signature(polls)
	}
	for i, signature := range slices.Backward(signatures) {
		if signature == latest {
			repeats++
		} else if window[i].changedAFile() && !slices.Contains(signatures[:i], signature) && !slices.Contains(signatures[i+1:], signature) {
			break // Running the same check after each new edit is no loop.
		}
	}
	return repeats
}

func (e exchange) signature(polls func(tool string) bool) string {
	var signature strings.Builder
	for i, call := range llm.CallsOf(e.reply.Parts) {
		if !polls(call.Name) && !e.results[i].Interrupted {
			// A long result names the file that has all of it, after its call.
			text := strings.ReplaceAll(e.results[i].Text, e.reply.Calls[i], "")
			fmt.Fprintf(&signature, "%s\x00%s\x00%s\x00%v\x00", call.Name, call.Arguments, text, e.results[i].Images)
		}
	}
	return signature.String()
}

func (e exchange) changedAFile() bool {
	return slices.ContainsFunc(e.results, func(r result) bool { return r.Diff != "" })
}
