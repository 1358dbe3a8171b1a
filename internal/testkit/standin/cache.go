package standin

import (
	"hash/maphash"
	"sync"
)

const (
	bytesPerToken = 4
	// shortestCached is the prefix, in tokens, below which vendors cache nothing.
	shortestCached = 1024
)

// piece is a unit of the prompt: the tools, a system text or a block.
type piece struct {
	raw    string
	tokens int
	// marked pieces carry a cache_control.
	marked bool
}

func tokensIn(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// add appends a piece of the prompt, as it was sent and with its size.
func (r *Request) add(raw string, tokens int, marked bool) {
	r.pieces = append(r.pieces, piece{raw, tokens, marked})
	r.Tokens += tokens
}

// promptCache remembers the prefixes of earlier prompts.
type promptCache struct {
	seed     maphash.Seed
	mutex    sync.Mutex
	prefixes map[uint64]bool
}

// use divides a prompt into fresh and cached tokens, and stores it. If
// byMarks, only prefixes that end at a mark are stored, and writing is counted.
func (c *promptCache) use(request *Request, byMarks bool) Usage {
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	_, _ = hash.WriteString(request.Model)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var tokens, hit, read, stored int
	for _, piece := range request.pieces {
		_, _ = hash.WriteString(piece.raw)
		if tokens += piece.tokens; tokens < shortestCached {
			continue
		}
		if c.prefixes[hash.Sum64()] {
			hit = tokens
		}
		if piece.marked || !byMarks {
			c.prefixes[hash.Sum64()], read, stored = true, hit, tokens
		}
	}
	if !byMarks {
		stored = read
	}
	return Usage{Input: tokens - stored, CacheRead: read, CacheWrite: stored - read}
}
