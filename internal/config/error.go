package config

import (
	"fmt"
	"strings"
)

// Error is a bad setting, whichever package found it. Its message says what to
// change.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// Key is the path to a setting, such as {"network", "mode"}.
type Key []string

// with returns the key of a setting below this one.
func (k Key) with(name string) Key { return append(k[:len(k):len(k)], name) }

// String spells the key as config.toml does.
func (k Key) String() string {
	parts := make([]string, len(k))
	for i, part := range k {
		parts[i] = part
		if !isBareKey(part) {
			parts[i] = fmt.Sprintf("%q", part)
		}
	}
	return strings.Join(parts, ".")
}

// ErrorAt returns an *Error that names the file, and the line of the key or of
// the nearest table around it.
func (c *Config) ErrorAt(key Key, format string, args ...any) error {
	return c.errorOnLine(c.line(key), fmt.Sprintf(format, args...))
}

func (c *Config) line(key Key) int {
	for ; len(key) > 0; key = key[:len(key)-1] {
		if line, ok := c.lines[key.String()]; ok {
			return line
		}
	}
	return 0
}

func (c *Config) errorOnLine(line int, message string) error {
	if line == 0 {
		return &Error{Message: fmt.Sprintf("%s: %s", c.File(), message)}
	}
	return &Error{Message: fmt.Sprintf("%s, line %d: %s", c.File(), line, message)}
}

// Suggest helps with a word that is none of the choices: it asks after the
// closest one, or lists them all if none is close.
func Suggest(word string, choices []string) string {
	word = strings.ToLower(word)
	closest, least := "", min(len(word)/3+1, 3)+1
	for _, choice := range choices {
		if len(word) > 2*len(choice) {
			continue
		}
		if edits := editDistance(word, strings.ToLower(choice)); edits < least {
			closest, least = choice, edits
		}
	}
	if closest != "" {
		return fmt.Sprintf("Did you mean %q?", closest)
	}
	return "Use one of: " + strings.Join(choices, ", ") + "."
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
