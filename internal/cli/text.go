package cli

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTextBytes bounds a goal, a message or a schema.
const maxTextBytes = 1 << 20

// words returns the text of an argument, or for "-" that of standard input.
func (p *program) words(argument string) (string, error) {
	if argument != "-" {
		return readText(strings.NewReader(argument), "The text")
	}
	if p.keyboard != nil {
		p.stderr.Say("Type the text, then Ctrl-D on a line of its own.")
	}
	return readText(p.stdin, "Standard input")
}

func readText(source io.Reader, name string) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	switch {
	case err != nil:
		return "", misuse("%s cannot be read: %v.", name, err)
	case len(text) > maxTextBytes:
		return "", misuse("%s is over 1 MB. Give long material as a file, with --file.", name)
	case !utf8.Valid(text) || strings.ContainsRune(string(text), 0):
		return "", misuse("%s is not UTF-8 text. Save it as UTF-8, or give it as a file, with --file.", name)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), nil
}

func readSchema(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, misuse("The schema file %s does not exist. Check the path.", path)
	}
	if err != nil {
		return nil, misuse("The schema cannot be read: %v.", err)
	}
	defer file.Close()
	text, err := readText(file, "The schema "+path)
	if err != nil {
		return nil, err
	}
	var schema json.RawMessage
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, misuse("The schema %s is not valid JSON: %v. Give a JSON Schema.", path, err)
	}
	return schema, nil
}
