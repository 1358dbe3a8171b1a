package auth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"halley/internal/config"
)

const tokenVariable = "HALLEY_TOKEN"

// Token is the owner's bearer token.
type Token struct {
	Value string
	// File is where it is kept. It is empty if HALLEY_TOKEN gives it.
	File string
}

// LoadToken returns HALLEY_TOKEN, or else the token in the home, which it
// makes if there is none. Every error is a *config.Error.
func LoadToken(cfg *config.Config) (Token, error) {
	if value := cfg.Env(tokenVariable); value != "" {
		return Token{Value: value}, checkToken(value, tokenVariable)
	}
	file := filepath.Join(cfg.Home, "token")
	value, err := readToken(file)
	if err == nil && value == "" {
		value, err = makeToken(file)
	}
	if err != nil {
		return Token{}, &config.Error{Message: fmt.Sprintf("Cannot use the token file: %v. Remove it to get a new token, or set %s.", err, tokenVariable)}
	}
	return Token{Value: value, File: file}, checkToken(value, file)
}

// readToken returns "" if the file is missing or blank.
func readToken(file string) (string, error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if text = strings.TrimSpace(text); text == "" || err != nil {
		return "", err
	}
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	// Windows guards a user's folders with access lists, and reports no mode.
	if mode := info.Mode().Perm(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fmt.Errorf("%s has mode %04o, which lets other users in, and needs 0600", file, mode)
	}
	return text, nil
}

func makeToken(file string) (string, error) {
	// A blank file would keep its mode if it were only written to.
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	value := "halley_" + rand.Text()
	return value, os.WriteFile(file, []byte(value+"\n"), 0o600)
}

func checkToken(value, origin string) error {
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return &config.Error{Message: fmt.Sprintf("The token in %s cannot be sent in a header. Use one line of ASCII letters, digits and punctuation.", origin)}
	}
	return nil
}
