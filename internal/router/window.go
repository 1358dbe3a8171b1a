package router

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"unicode"

	"halley/internal/config"
	"halley/internal/llm"
)

// leastWindow is below the window of any server.
const leastWindow = 1024

// outputLimit leaves the prompt its room, since many servers refuse a request
// whose prompt and longest reply together pass the window. Below an eighth of
// the window, compacting is better than a reply that is cut off.
func outputLimit(request llm.Request, window, estimate int) int {
	wanted := min(cmp.Or(request.MaxOutput, request.Model.MaxOutput), request.Model.MaxOutput)
	return min(wanted, max(window-estimate*5/4, window/8))
}

// cutWindow returns the likely window of a server that read only a part of the
// prompt, or 0. An estimate alone is too rough to tell: either the server
// counted fewer tokens than the prompt has words, or it stopped at a power of two.
func cutWindow(p *provider, request llm.Request, estimate int, usage *llm.Usage) int {
	if p.API != llm.OpenAIChat || p.Preset && !p.Local || !counted(usage) {
		return 0
	}
	read := usage.Prompt()
	if read < leastWindow || estimate < read*11/10 {
		return 0
	}
	const slack = 4
	window := 1 << bits.Len(uint(read-slack-1))
	if window > leastWindow && window-read <= slack {
		return window
	}
	if least := leastTokens(request); least > read*11/10 {
		return min(window, least)
	}
	return 0
}

// leastTokens is a floor for any tokenizer. It leaves out what a template may
// drop or shrink: reasoning, schemas and images.
func leastTokens(request llm.Request) int {
	tokens := countWords(request.System)
	for _, message := range request.Messages {
		for _, part := range message.Parts {
			switch part.Kind {
			case llm.TextPart:
				tokens += countWords(part.Text)
			case llm.CallPart:
				tokens += countWords(part.Call.Arguments)
			case llm.ResultPart:
				tokens += countWords(part.Result.Text)
			}
		}
	}
	return tokens
}

// countWords counts a long run of letters as several words, for the scripts
// that have no spaces.
func countWords(text string) int {
	const longWordBytes = 12
	words := 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		words += max(1, len(word)/longWordBytes)
	}
	return words
}

func cutAdvice(p *provider, model llm.Model, read, estimate int) string {
	raise := "Restart the server with a larger one (Ollama: OLLAMA_CONTEXT_LENGTH=32768; llama-server: -c 32768; LM Studio: Context Length)"
	if p.dialect == "ollama" {
		raise = "Restart Ollama with OLLAMA_CONTEXT_LENGTH=32768"
	}
	if !p.found {
		raise += fmt.Sprintf(", and give the same number as context under [%s] in config.toml", config.Key{"models", model.Name()})
	}
	return fmt.Sprintf("The server of %s read only %d tokens of a prompt of about %d, because its window is too small. %s.",
		model.Name(), read, estimate, raise)
}

func overflow(model llm.Model, window int, advice string) *OverflowError {
	if window >= model.Context {
		window = 0
	}
	return &OverflowError{Model: model, Window: window, Advice: advice}
}
