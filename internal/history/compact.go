package history

import (
	"fmt"
	"slices"
	"strings"

	"halley/internal/event"
	"halley/internal/llm"
)

// Cut is the oldest exchanges, ready to be summarised.
type Cut struct {
	// Through is the last of their replies, or 0 if there are none.
	Through int64
	// Tokens is the room that they take.
	Tokens int
	// Summary is the one that they follow, if any.
	Summary string
	// Passages tell them as plain text, in order.
	Passages []string
}

// Cut chooses whole exchanges to replace, so that those left take at most
// keepTokens. No passage is longer than passageBytes.
func (c Conversation) Cut(keepTokens, passageBytes int) Cut {
	exchanges := c.exchanges()
	for len(exchanges) > 0 {
		keepTokens -= c.exchangeTokens(exchanges[len(exchanges)-1])
		if keepTokens < 0 {
			break
		}
		exchanges = exchanges[:len(exchanges)-1]
	}
	var cut Cut
	if c.summary != nil {
		cut.Summary = c.summary.Summary
	}
	for _, exchange := range exchanges {
		cut.Through = exchange.seq
		cut.Tokens += c.exchangeTokens(exchange)
		for _, passage := range exchange.passages() {
			cut.Passages = append(cut.Passages, Shorten(passage, passageBytes, "\n[…]\n"))
		}
	}
	return cut
}

func (e exchange) passages() []string {
	var passages []string
	for _, message := range e.prompt {
		passages = append(passages, fmt.Sprintf("[from %s]\n%s", message.From, message.Text))
	}
	if text := llm.TextOf(e.reply.Parts); strings.TrimSpace(text) != "" {
		passages = append(passages, "[agent]\n"+text)
	}
	for i, call := range llm.CallsOf(e.reply.Parts) {
		passages = append(passages,
			fmt.Sprintf("[agent called %s]\n%s", call.Name, call.Arguments),
			"[result]\n"+e.results[i].Text)
	}
	return passages
}

func (c *Conversation) compact(summary event.HistoryCompacted) {
	exchanges := c.exchanges()
	for len(exchanges) > 0 && exchanges[0].seq <= summary.Through {
		for _, message := range exchanges[0].prompt {
			if verbatim(message.Message) || message.From == event.FromSetup {
				c.kept = append(c.kept, message)
			}
		}
		exchanges = exchanges[1:]
	}
	c.summary, c.Date, c.past = &summary, "", nil
	if len(exchanges) == 0 {
		c.last = nil
		return
	}
	c.past = slices.Clone(exchanges[:len(exchanges)-1])
}

// Shorten keeps the head and the tail of a text that is longer than limit
// bytes, with gap between them.
func Shorten(text string, limit int, gap string) string {
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(gap), 0) / 2
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}
