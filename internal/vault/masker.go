package vault

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

const chunkBytes = 32 << 10

// Masker puts [secret NAME] in the place of each secret in a text, be it raw, in
// base64 or hexadecimal, URL-encoded or escaped for JSON. It is safe to share.
type Masker struct {
	automaton *automaton
	names     []string
	// tell, if set, is given the name of each secret that is masked.
	tell func(name string)
}

// NewMasker makes a Masker of any values that are at least MinValue long.
func NewMasker(secrets []Revealed) *Masker {
	m := &Masker{automaton: newAutomaton()}
	for _, secret := range secrets {
		if len(secret.Value) < MinValue {
			continue
		}
		for _, text := range spellings(secret.Value) {
			m.automaton.add(text, len(m.names))
		}
		m.names = append(m.names, secret.Name)
	}
	m.automaton.link()
	return m
}

// Empty reports whether there is nothing to mask.
func (m *Masker) Empty() bool { return m == nil || len(m.names) == 0 }

// Telling returns a Masker that also gives tell the name of each secret that it masks.
func (m *Masker) Telling(tell func(name string)) *Masker {
	if m.Empty() {
		return m
	}
	return &Masker{automaton: m.automaton, names: m.names, tell: tell}
}

// String masks a whole text.
func (m *Masker) String(text string) string {
	if m.Empty() || len(text) < MinValue {
		return text
	}
	var masked strings.Builder
	masked.Grow(len(text))
	s := m.stream(nil)
	for last := false; !last; {
		size := min(len(text), chunkBytes)
		s.held, text, last = append(s.held, text[:size]...), text[size:], size == len(text)
		s.advance(last)
		_, _ = s.ready.WriteTo(&masked)
	}
	return masked.String()
}

// Reader masks a stream. It holds back only an end that may be the beginning of a
// secret, and drops that if the stream breaks off with an error.
func (m *Masker) Reader(source io.Reader) io.Reader {
	if m.Empty() {
		return source
	}
	return m.stream(source)
}

func (m *Masker) stream(source io.Reader) *stream {
	return &stream{Masker: m, source: source, scanners: newScanners(m.automaton)}
}

type stream struct {
	*Masker
	source   io.Reader
	scanners []*scanner
	// held is the stream from the offset base on. All before passed has been
	// made ready or masked.
	held         []byte
	base, passed int64
	found        []span
	ready        bytes.Buffer
	err          error
}

func (s *stream) Read(p []byte) (int, error) {
	for s.ready.Len() == 0 && s.err == nil && len(p) > 0 {
		var n int
		n, s.err = s.source.Read(p[:min(len(p), chunkBytes)])
		s.held = append(s.held, p[:n]...)
		// A caller may look at all of p, so the unmasked bytes must not stay there.
		clear(p[:n])
		s.advance(errors.Is(s.err, io.EOF))
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(p)
}

// advance scans what is new in held, and makes ready all that is settled.
func (s *stream) advance(last bool) {
	settled := s.base + int64(len(s.held))
	for _, scanner := range s.scanners {
		s.found = scanner.scan(s.automaton, s.held[scanner.position-s.base:], last, s.found)
		if !last {
			settled = min(settled, scanner.settled(s.automaton))
		}
	}
	slices.SortFunc(s.found, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for ; len(s.found) > 0 && s.found[0].start <= settled; s.found = s.found[1:] {
		// Secrets that overlap share one mark.
		if secret := s.found[0]; secret.start >= s.passed {
			s.pass(secret.start)
			s.ready.WriteString("[secret " + s.names[secret.label] + "]")
			if s.tell != nil {
				s.tell(s.names[secret.label])
			}
		}
		s.passed = max(s.passed, s.found[0].end)
	}
	s.pass(settled)
	s.held, s.base = s.held[settled-s.base:], settled
}

func (s *stream) pass(until int64) {
	if until > s.passed {
		s.ready.Write(s.held[s.passed-s.base : until-s.base])
		s.passed = until
	}
}
