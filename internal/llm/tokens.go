package llm

import "unicode/utf8"

const (
	// ImageTokens is what a scaled image is taken to cost.
	ImageTokens = 1600
	// framingTokens covers the markup around a part or a tool.
	framingTokens = 8
)

// EstimateText guesses the tokens of a text without a tokenizer: four ASCII
// bytes to a token, and two bytes of any other script.
func EstimateText(text string) int {
	wide := 0
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			wide++
		}
	}
	return (len(text) + wide + 3) / 4
}

// EstimateParts guesses the tokens of the parts of a turn.
func EstimateParts(parts []Part) int {
	tokens := 0
	for _, part := range parts {
		tokens += framingTokens + EstimateText(part.Text)
		switch part.Kind {
		case CallPart:
			tokens += EstimateText(part.Call.Name) + EstimateText(part.Call.Arguments)
		case ResultPart:
			tokens += EstimateText(part.Result.Text) + len(part.Result.Images)*ImageTokens
		case ImagePart:
			tokens += ImageTokens
		}
	}
	return tokens
}

// EstimateTokens guesses the size of the whole prompt.
func (r Request) EstimateTokens() int {
	tokens := EstimateText(r.System)
	for _, tool := range r.Tools {
		tokens += framingTokens + EstimateText(tool.Description) + len(tool.Schema)/4
	}
	for _, message := range r.Messages {
		tokens += EstimateParts(message.Parts)
	}
	return tokens
}
