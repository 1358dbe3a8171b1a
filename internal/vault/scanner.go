package vault

import (
	"math/bits"
	"strconv"
	"strings"
)

// wrappedLine is the fewest characters in a line of base64 that an encoder wrapped.
const wrappedLine = 60

// scanner looks for secrets in one reading of a stream: as it stands, or with one
// kind of escape undone.
type scanner struct {
	// escape begins what unescape reads. That returns a width of 0 if it needs
	// more bytes to tell.
	escape   byte
	unescape func(text []byte) (b byte, width int)

	// position is the offset of the next byte in the stream.
	position int64
	state    int32
	// starts is a ring of the offsets of the last bytes read, and count their number.
	starts []int64
	count  int
	// run counts the characters of base64 that came last.
	run int
}

// span is a secret in the stream.
type span struct {
	start, end int64
	label      int32
}

func newScanners(a *automaton) []*scanner {
	scanners := []*scanner{{unescape: asItStands}, {escape: '%', unescape: unescapePercent}, {escape: '\\', unescape: unescapeJSON}}
	for _, s := range scanners {
		s.starts = make([]int64, 1<<bits.Len(uint(a.longest)))
	}
	return scanners
}

// scan reads text, which begins at s.position, and adds what it finds to found.
func (s *scanner) scan(a *automaton, text []byte, last bool, found []span) []span {
	for len(text) > 0 {
		b, width := text[0], 1
		if b == s.escape {
			if b, width = s.unescape(text); width == 0 && !last {
				break
			} else if width == 0 {
				b, width = text[0], 1
			}
		}
		start := s.position
		text, s.position = text[width:], start+int64(width)
		if s.skips(b) {
			continue
		}
		if s.state = a.step(s.state, b); s.state == 0 {
			continue
		}
		s.starts[s.count&(len(s.starts)-1)] = start
		s.count++
		if n := &a.nodes[s.state]; n.match > 0 {
			found = append(found, span{s.back(n.match), s.position, n.label})
		}
	}
	return found
}

// skips reports whether b only wraps base64. Any other line break ends a match, so
// that a stream of lines is never held up.
func (s *scanner) skips(b byte) bool {
	switch {
	case inBase64Alphabet[b]:
		s.run++
		return false
	case b == '\r' && s.run >= wrappedLine:
		s.run = -1
		return true
	}
	wraps := b == '\n' && (s.run >= wrappedLine || s.run == -1)
	s.run = 0
	return wraps
}

var inBase64Alphabet = func() (in [256]bool) {
	for _, b := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_") {
		in[b] = true
	}
	return in
}()

func (s *scanner) back(bytes int32) int64 { return s.starts[(s.count-int(bytes))&(len(s.starts)-1)] }

// settled is the offset before which no further secret can begin.
func (s *scanner) settled(a *automaton) int64 {
	if open := a.nodes[s.state].open; open > 0 {
		return s.back(open)
	}
	return s.position
}

func asItStands(text []byte) (byte, int) { return text[0], 1 }

func unescapePercent(text []byte) (byte, int) { return unescapeHex(text, 1, 3) }

func unescapeJSON(text []byte) (byte, int) {
	if len(text) < 2 {
		return 0, 0
	}
	if text[1] == 'u' {
		return unescapeHex(text, 2, 6)
	}
	if i := strings.IndexByte(`"\/nr`, text[1]); i >= 0 {
		return "\"\\/\n\r"[i], 2
	}
	return asItStands(text)
}

// unescapeHex reads text[from:to] as the number of a byte.
func unescapeHex(text []byte, from, to int) (byte, int) {
	digits := text[from:min(to, len(text))]
	for _, digit := range digits {
		if strings.IndexByte("0123456789abcdefABCDEF", digit) < 0 {
			return asItStands(text)
		}
	}
	if len(text) < to {
		return 0, 0
	}
	if number, _ := strconv.ParseUint(string(digits), 16, 16); number <= 0xff {
		return byte(number), to
	}
	return asItStands(text)
}
