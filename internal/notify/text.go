package notify

import (
	"fmt"
	"strings"
	"unicode"
)

// plain keeps text from steering a terminal or the direction of writing.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if steers(r) {
			return -1
		}
		return r
	}, text)
}

// exact is plain for what the user is to approve, where nothing may be hidden.
func exact(text string) string {
	var shown strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if steers(r) || unicode.Is(unicode.Cf, r) {
			fmt.Fprintf(&shown, "<%U>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func steers(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
}

// cut shortens text to at most limit bytes, at a whole character.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

// line makes text one line of at most limit bytes.
func line(text string, limit int) string {
	return cut(plain(strings.Join(strings.Fields(text), " ")), limit)
}

// headerLine is line for a header, whose reader would decode what begins with "=?".
func headerLine(text string, limit int) string {
	return cut(strings.ReplaceAll(line(text, limit), "=?", "= ?"), limit)
}

// quoted sets text off, so that it cannot pass for Halley's own words.
func quoted(text string) string {
	return "> " + strings.NewReplacer("\n", "\n> ", "\u2028", "\n> ", "\u2029", "\n> ").Replace(strings.TrimRight(text, "\n"))
}
