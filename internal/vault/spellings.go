package vault

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"slices"
	"strings"
)

// minPart is the length from which a part of a value is masked by itself.
const minPart = 8

// A part can occur by chance if it is shorter than shortPart, or is words or a
// number and shorter than longPhrase.
const (
	shortPart  = 12
	longPhrase = 24
)

// MayGarble reports whether masking a value is likely to change text that only
// happens to hold it, or a part of it.
func MayGarble(value string) bool {
	return slices.ContainsFunc(secretParts(value), func(part string) bool {
		if len(part) < shortPart {
			return true
		}
		plain := strings.Trim(strings.ToLower(part[:1])+part[1:], "abcdefghijklmnopqrstuvwxyz -_.") == "" || strings.Trim(part, "0123456789") == ""
		return plain && len(part) < longPhrase
	})
}

// spellings returns the texts that give a value away. Percent signs and JSON's
// escapes are left to the scanner, since every encoder has its own choice of them.
func spellings(value string) []string {
	var all []string
	for _, text := range secretParts(value) {
		inHex := hex.EncodeToString([]byte(text))
		all = append(all, text, strings.ReplaceAll(text, " ", "+"), html.EscapeString(text), inHex, strings.ToUpper(inHex))
		for offset := range 3 {
			all = append(all, inBase64(base64.StdEncoding, offset, text)...)
			all = append(all, inBase64(base64.URLEncoding, offset, text)...)
		}
	}
	return all
}

// secretParts adds what a server may take out of a value: the token of
// "Bearer TOKEN", and the password of "user:password", in base64 or not.
func secretParts(value string) []string {
	parts := []string{value}
	if _, token, found := strings.Cut(value, " "); found && len(token) >= minPart {
		value, parts = token, append(parts, token)
	}
	if pair, err := base64.StdEncoding.DecodeString(value); err == nil && len(pair) >= minPart && printable(string(pair)) {
		value, parts = string(pair), append(parts, string(pair))
	}
	switch user, password, found := strings.Cut(value, ":"); {
	case len(password) >= minPart:
		return append(parts, password)
	case found && len(user) >= minPart:
		// Some services take the key as the user, with a blank or a token password.
		return append(parts, user)
	}
	return parts
}

// inBase64 spells a text that begins offset bytes into a group of three: with
// more to follow, and at the end, with and without padding.
func inBase64(encoding *base64.Encoding, offset int, text string) []string {
	whole := encoding.EncodeToString(append(make([]byte, offset), text...))
	from, to := (offset*8+5)/6, (offset+len(text))*8/6
	return []string{whole[from:to], strings.TrimRight(whole[from:], "="), whole[from:]}
}
