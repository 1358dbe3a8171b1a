package history

import (
	"slices"

	"halley/internal/event"
	"halley/internal/llm"
)

const (
	// maxImages is the most that vendors take before they tighten their limits.
	maxImages = 20
	// keptImages is well below maxImages, so that the cache is seldom broken.
	keptImages = 10
)

// Tokens is the size of the next prompt, given that of the system text and the
// tools. It builds on the provider's own count where there is one.
func (c Conversation) Tokens(fixed int) int {
	tokens := promptTokens(c.unread)
	if c.last != nil && c.last.reply.Usage != nil && c.reshaped < c.last.seq {
		usage := c.last.reply.Usage
		return tokens + usage.Prompt() + usage.Output + c.resultTokens(*c.last)
	}
	tokens += fixed + llm.EstimateParts(c.opening())
	for _, exchange := range c.exchanges() {
		tokens += c.exchangeTokens(exchange)
	}
	return tokens
}

func promptTokens(messages []said) int { return llm.EstimateParts(messageParts(messages)) }

func (c Conversation) exchangeTokens(e exchange) int {
	return promptTokens(e.prompt) + llm.EstimateParts(e.reply.Parts) + c.resultTokens(e)
}

func (c Conversation) resultTokens(e exchange) int {
	tokens := 0
	for _, result := range e.results {
		tokens += llm.EstimateParts([]llm.Part{llm.Text(result.Text)})
		if result.seq >= c.imagesFrom {
			tokens += len(result.Images) * llm.ImageTokens
		}
	}
	return tokens
}

// SurplusImages returns the event that drops the oldest images, if there are
// too many.
func (c Conversation) SurplusImages() (event.ImagesPruned, bool) {
	var shown []int64
	for _, exchange := range c.exchanges() {
		for _, result := range exchange.results {
			if result.seq >= c.imagesFrom {
				shown = append(shown, slices.Repeat([]int64{result.seq}, len(result.Images))...)
			}
		}
	}
	if len(shown) <= maxImages {
		return event.ImagesPruned{}, false
	}
	slices.Sort(shown)
	drop := len(shown) - keptImages
	// Images that the model has not yet seen stay if there is room for them.
	if unseen, _ := slices.BinarySearch(shown, c.last.seq); unseen < drop {
		drop = max(unseen, len(shown)-maxImages)
	}
	return event.ImagesPruned{Through: shown[drop-1]}, true
}
