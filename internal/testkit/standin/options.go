package standin

import (
	"net/http"
	"time"
)

// Options say which service a Server stands in for. The zero value is the
// format's own vendor, with any key, any model and no limits.
type Options struct {
	// Dialect picks the rules and wording of a host of the OpenAI formats:
	// "openai" (the default), "openrouter", "deepseek", "mistral", "groq",
	// "xai", "ollama", "vllm" or "llamacpp".
	Dialect string
	// Key, if set, is the only key accepted.
	Key string
	// Models, if set, are the only models served. They are listed at /models.
	Models []string
	// Context is the window in tokens, at four bytes a token. A longer prompt
	// is refused.
	Context int
	// TruncateTo makes the server answer a longer prompt all the same and
	// report this many tokens, as Ollama does.
	TruncateTo int
	// TextOnly refuses images.
	TextOnly bool
	// OneSystem refuses any system message but a leading one, as many chat
	// templates do. The local dialects always do.
	OneSystem bool
	// UnindexedCalls streams chat tool calls with no index and ends them with
	// the finish reason "stop", as some compatible hosts do.
	UnindexedCalls bool
	// Limit, if set, refuses requests above a rate.
	Limit Limit
	// TrustSignatures accepts signatures that this server did not make, so
	// that recorded requests can be replayed.
	TrustSignatures bool
	// Other serves the paths that the format does not have.
	Other http.Handler
}

// Limit allows so many requests in a period. The allowance refills evenly,
// and the vendor's headers report it.
type Limit struct {
	Requests int
	Per      time.Duration
}

func (o Options) local() bool {
	return o.Dialect == "ollama" || o.Dialect == "vllm" || o.Dialect == "llamacpp"
}
